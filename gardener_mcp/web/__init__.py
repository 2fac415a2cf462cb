"""The viewer: web pages that show the store, and forms that edit it."""
