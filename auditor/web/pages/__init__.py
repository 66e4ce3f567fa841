"""The pages, by subject. Each reads the database and fills a template of `templates/web`."""
