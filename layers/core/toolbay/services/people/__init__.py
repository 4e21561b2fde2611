"""Users, and how they sign in to the dashboard."""
