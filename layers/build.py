"""Builds one Lambda layer from uv.lock. `sam build` runs this, with the Python version that Lambda runs."""

import argparse
import compileall
import py_compile
import shutil
import subprocess
import sys
from pathlib import Path

LAYERS = Path(__file__).parent

# A dependency goes to the core layer, with whatever it needs, unless it is named here.
NOT_ON_LAMBDA = ["huggingface-hub", "platformdirs", "python-dotenv", "rich", "typer"]
MCP = [
    "authlib",
    "httpcore2",
    "httpx2",
    "joserfc",
    "jsonschema",
    "mangum",
    "mcp",
    "mcp-types",
    "pyyaml",
    "referencing",
    "uvicorn",
]

SOURCES = {"CoreLayer": LAYERS / "core/toolbay", "SemanticLayer": LAYERS / "semantic/toolbay_semantic"}
PLATFORMS = {"x86_64": "x86_64-manylinux_2_34", "arm64": "aarch64-manylinux_2_34"}  # Amazon Linux 2023

# A function and its layers must fit in 250 MB.
AWS_SERVICES = {"bedrock-runtime", "dynamodb", "events", "kms", "lambda", "s3", "sqs", "ssm", "sts"}
UNUSED = [
    "bin",
    "**/*.pyi",
    "boto3/data",
    "numpy/**/tests",
    "numpy/f2py",
    "onnxruntime/capi/libonnxruntime.so*",  # for C programs; the Python module has the runtime linked in
    "onnxruntime/quantization",
    "onnxruntime/tools",
    "onnxruntime/transformers",
]


def build(layer: str, architecture: str, target: Path, uv: str) -> None:
    install = [uv, "pip", "install", "--quiet", "--requirement=-", "--no-deps", "--only-binary=:all:"]
    platform = ["--python", sys.executable, "--python-platform", PLATFORMS[architecture]]
    pins = "\n".join(_pins(layer, uv))
    subprocess.run([*install, *platform, "--target", target], input=pins, text=True, check=True)
    if source := SOURCES.get(layer):
        shutil.copytree(source, target / source.name, ignore=shutil.ignore_patterns("__pycache__"))
    _prune(target)
    _compile(target)


def _pins(layer: str, uv: str) -> set[str]:
    core = _export(uv, [*NOT_ON_LAMBDA, *MCP])
    if layer == "McpLayer":
        return _export(uv, NOT_ON_LAMBDA) - core
    if layer == "SemanticLayer":
        return _export(uv, [*NOT_ON_LAMBDA, *MCP], "--extra=semantic") - core
    return core


def _export(uv: str, without: list[str], *options: str) -> set[str]:
    """One requirement a line, each with its hashes."""
    export = [uv, "export", "--quiet", "--frozen", "--no-dev", "--no-emit-project", "--no-header", "--no-annotate"]
    chosen = ["--group=lambda", *options, *(f"--prune={package}" for package in without)]
    return set(subprocess.check_output([*export, *chosen], text=True).replace("\\\n", "").splitlines())


def _prune(target: Path) -> None:
    services = [path for path in target.glob("botocore/data/*/") if path.name not in AWS_SERVICES]
    for path in [*services, *(path for pattern in UNUSED for path in target.glob(pattern))]:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def _compile(target: Path) -> None:
    """Lambda cannot write bytecode, so it would compile at every cold start. Zipping changes files' times."""
    mode = py_compile.PycInvalidationMode.UNCHECKED_HASH
    if not compileall.compile_dir(target, ddir="/opt/python", quiet=1, workers=0, invalidation_mode=mode):
        sys.exit(f"Could not compile {target}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("layer", choices=["CoreLayer", "McpLayer", "SemanticLayer"])
    parser.add_argument("architecture", choices=PLATFORMS)
    parser.add_argument("target", type=Path)
    parser.add_argument("uv")
    build(**vars(parser.parse_args()))
