"""The pages, a module for each part of the menu. Each module lists its routes in `ROUTES`."""
