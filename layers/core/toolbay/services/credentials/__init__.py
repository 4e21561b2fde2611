"""The secrets that accounts send upstream, sealed at rest."""
