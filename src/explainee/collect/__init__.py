"""The browser study: building it, hosting it, and exporting what it records."""
