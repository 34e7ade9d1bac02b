"""The Django project: records, accounts, jobs, pages and the JSON API."""
