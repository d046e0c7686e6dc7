"""The notebooks as web pages: on their own server, or inside a Jupyter server."""
