"""A connector's icon: a brand's logo from Simple Icons (https://simpleicons.org, CC0), else a monogram."""

import re
import zlib

from simple_icons_pack import Icon, get_icon

from toolbay.providers.catalog import providers

# Besides the built-in providers. Most of Simple Icons' brands are also plain words, such as helpdesk or trade.
_BRAND_NAMES = """
    airtable algolia anthropic asana auth0 bitbucket calendly circleci claude clickhouse clickup cloudinary
    confluence contentful coolify couchbase databricks datadog digitalocean discord docker dropbox duckdb
    duckduckgo dynatrace elasticsearch elevenlabs evernote fastly figma firebase gitea gitlab gmail grafana
    hubspot influxdb instagram intercom jetbrains jira kibana kubernetes mailchimp mailgun mariadb mattermost
    meilisearch metabase milvus mixpanel mongodb mysql n8n neo4j netlify newrelic nextcloud okta opensearch
    opsgenie pagerduty paypal perplexity planetscale postgresql prometheus pulumi pypi qdrant quickbooks
    rabbitmq reddit redis sentry shopify snowflake snyk splunk spotify sqlite stackoverflow strapi tailscale
    telegram terraform todoist trello typeform upstash vercel whatsapp wikipedia woocommerce wordpress xero
    youtube zapier zendesk zoho zotero
"""
_BRANDS = frozenset(_BRAND_NAMES.split())
_FAMILIES = "google", "apache"
_MONOGRAM_COLOURS = ("4F46E5", "0E7490", "047857", "B45309", "BE123C", "7E22CE", "1D4ED8", "475569")
_LIGHT_TILE = 170  # of 255; above this brightness a white mark is hard to see


def icon(name: str) -> str:
    """A square SVG for a provider id or a connection key. It brings its own background, so it suits any theme."""
    words = re.findall(r"[^\W_]+", name.lower())
    logo = _logo(words)
    if logo:
        return _tile(logo.hex, logo.svg.replace("<svg ", '<svg x="9" y="9" width="22" height="22" ', 1))
    initials = "".join(word[0] for word in words[:2]).upper() or "?"
    return _tile(
        _MONOGRAM_COLOURS[zlib.crc32(" ".join(words).encode()) % len(_MONOGRAM_COLOURS)],
        '<text x="20" y="20" dy=".35em" text-anchor="middle" font-family="system-ui, sans-serif" font-size="17" '
        f'font-weight="600">{initials}</text>',
    )


def _logo(words: list[str]) -> Icon | None:
    """The brand that the longest run of leading words names: google-drive, or the linear of linear-eu."""
    brands = _BRANDS | {each.replace("-", "") for each in providers()}
    for count in range(len(words), 0, -1):
        brand = "".join(words[:count])
        if not (brand in brands or brand.startswith(_FAMILIES)):
            continue
        # A few logos come under a licence of their own, whose terms a bare image cannot meet.
        if (logo := get_icon(brand)) and logo.license is None:
            return logo
    return None


def _tile(colour: str, mark: str) -> str:
    red, green, blue = bytes.fromhex(colour)
    ink = "111827" if 0.299 * red + 0.587 * green + 0.114 * blue > _LIGHT_TILE else "FFFFFF"
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40" viewBox="0 0 40 40">'
        f'<rect width="40" height="40" rx="9" fill="#{colour}"/><g fill="#{ink}">{mark}</g></svg>'
    )
