"""Django's settings for one site."""

import datetime
import logging
import os
import traceback
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
import django
from django.conf import settings

from kerato.domain.errors import KeratoError
from kerato.reports.theme import PLOTLY_FOLDER, STATIC
from kerato.web.disk import FULL, is_full
from kerato.web.folder import DATABASE_FILE, Site

LOCKOUT_FAILURES = 5
LOCKOUT_MINUTES = 15
MAX_UPLOAD_FILES = 3000
QUEUES = ("records", "studies")
_PRAGMAS = "PRAGMA journal_mode=WAL; PRAGMA cache_size=-32000"  # KiB; random keys spread writes over many pages
_HERE = Path(__file__).parent


def configure(site: Site, **overrides: Any) -> None:
    """Start Django. Call it once in a process, before anything that touches the records is imported."""
    os.umask(0o077)  # every file that a clinic's process makes is private
    settings.configure(**{**_application(site), **_security(site), **overrides})
    django.setup()


def _application(site: Site) -> dict[str, Any]:
    return {
        "SITE": site,
        "DEMO": site.demo,
        "ROOT_URLCONF": "kerato.web.urls",
        "INSTALLED_APPS": [
            "django.contrib.auth",
            "django.contrib.contenttypes",
            "django.contrib.sessions",
            "django.contrib.messages",
            "django.contrib.staticfiles",
            "axes",
            "django_tasks_db",
            "kerato.web.records",
        ],
        "MIDDLEWARE": [
            "django.middleware.security.SecurityMiddleware",
            "whitenoise.middleware.WhiteNoiseMiddleware",
            "kerato.web.middleware.private_pages",
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.middleware.common.CommonMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
            "django.contrib.messages.middleware.MessageMiddleware",
            # Before the CSRF check, which reads the body: a stranger's upload is never stored.
            "kerato.web.accounts.access.AccessMiddleware",
            "django.middleware.csrf.CsrfViewMiddleware",
            "django.middleware.clickjacking.XFrameOptionsMiddleware",
            "axes.middleware.AxesMiddleware",
        ],
        "TEMPLATES": [
            {
                "BACKEND": "django.template.backends.django.DjangoTemplates",
                "DIRS": [_HERE / "templates"],
                "OPTIONS": {
                    "builtins": ["kerato.web.clinic.filters"],
                    "context_processors": [
                        "django.template.context_processors.request",
                        "django.contrib.auth.context_processors.auth",
                        "django.contrib.messages.context_processors.messages",
                        "kerato.web.pages.page_context",
                    ],
                },
            }
        ],
        "DATABASES": {"default": _database(site)},
        "DEFAULT_AUTO_FIELD": "django.db.models.BigAutoField",
        "TASKS": {"default": {"BACKEND": "django_tasks_db.DatabaseBackend", "QUEUES": QUEUES}},
        "STATIC_URL": "/static/",
        "STATICFILES_DIRS": [_HERE / "static", STATIC, ("plotly", PLOTLY_FOLDER)],
        "WHITENOISE_USE_FINDERS": True,
        "WHITENOISE_MAX_AGE": 3600,
        "WHITENOISE_ALLOW_ALL_ORIGINS": False,
        "FILE_UPLOAD_TEMP_DIR": site.scratch,
        "DATA_UPLOAD_MAX_NUMBER_FILES": MAX_UPLOAD_FILES,
        "DATA_UPLOAD_MAX_NUMBER_FIELDS": 5000,  # a preview has a choice for each column of a wide table
        "TIME_ZONE": "UTC",
        "USE_I18N": False,
        "LOGGING": {
            "version": 1,
            "disable_existing_loggers": False,
            "formatters": {"discreet": {"()": DiscreetFormatter, "fmt": "%(asctime)s %(levelname)s %(message)s"}},
            "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "discreet", "level": "ERROR"}},
            "root": {"handlers": ["console"]},
            "loggers": {name: {"handlers": [], "propagate": True} for name in ("django", "django_tasks_db")},
        },
    }


def _security(site: Site) -> dict[str, Any]:
    https = site.tls or site.proxy is not None
    cookie = "kerato_demo" if site.demo else "kerato"  # browsers share cookies between the ports of a host
    validators = "django.contrib.auth.password_validation"
    return {
        "SECRET_KEY": site.secret_key,
        "ALLOWED_HOSTS": list(site.host_names),
        "AUTH_USER_MODEL": "records.User",
        "LOGIN_URL": "login",
        "LOGIN_REDIRECT_URL": "worklist",
        "LOGOUT_REDIRECT_URL": "login",
        "AUTHENTICATION_BACKENDS": ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"],
        "AUTH_PASSWORD_VALIDATORS": [
            {"NAME": f"{validators}.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
            {"NAME": f"{validators}.CommonPasswordValidator"},
            {"NAME": f"{validators}.NumericPasswordValidator"},
            {"NAME": f"{validators}.UserAttributeSimilarityValidator"},
        ],
        # By account and not by address: behind a proxy, everyone has the same address.
        "AXES_LOCKOUT_PARAMETERS": ["username"],
        "AXES_FAILURE_LIMIT": LOCKOUT_FAILURES,
        "AXES_COOLOFF_TIME": datetime.timedelta(minutes=LOCKOUT_MINUTES),
        "AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT": False,
        "AXES_RESET_ON_SUCCESS": True,
        "AXES_USERNAME_CALLABLE": "kerato.web.accounts.users.attempted_username",
        "AXES_LOCKOUT_CALLABLE": "kerato.web.accounts.views.locked_out",
        "AXES_DISABLE_ACCESS_LOG": True,
        "AXES_ENABLE_ADMIN": False,
        "AXES_VERBOSE": False,
        "SILENCED_SYSTEM_CHECKS": ["axes.W006"],
        "MESSAGE_STORAGE": "django.contrib.messages.storage.session.SessionStorage",  # messages can name patients
        "SESSION_COOKIE_NAME": f"{cookie}_session",
        "SESSION_COOKIE_SECURE": https,
        "SESSION_COOKIE_AGE": 24 * 3600,
        "SESSION_EXPIRE_AT_BROWSER_CLOSE": True,
        "CSRF_COOKIE_NAME": f"{cookie}_csrftoken",
        "CSRF_COOKIE_SECURE": https,
        "CSRF_COOKIE_HTTPONLY": True,
        "CSRF_FAILURE_VIEW": "kerato.web.pages.stale_form",
        "CSRF_TRUSTED_ORIGINS": [site.proxy] if site.proxy else [],
        "SECURE_PROXY_SSL_HEADER": ("HTTP_X_FORWARDED_PROTO", "https") if site.proxy else None,
        "SECURE_SSL_REDIRECT": site.proxy is not None,
        "SECURE_SSL_HOST": urlsplit(site.proxy).netloc if site.proxy else None,
        "SECURE_REDIRECT_EXEMPT": [r"^health$"],
    }


def _database(site: Site) -> Any:
    if site.database_url is None:
        return {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": str(site.folder / DATABASE_FILE),
            "CONN_MAX_AGE": None,
            # A deferred transaction fails at once, without waiting, when another writer got in first.
            "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 30, "init_command": _PRAGMAS},
        }
    if find_spec("psycopg") is None:
        raise KeratoError("PostgreSQL needs its driver. Install Kerato with its extra: kerato[postgres].")
    try:
        return dj_database_url.parse(site.database_url, conn_max_age=300, conn_health_checks=True)
    except ValueError:
        raise KeratoError("The database URL cannot be read. Percent-encode the signs in its password.") from None


class DiscreetFormatter(logging.Formatter):
    """Logs where an error happened and its kind, but not its text, which can quote a patient's data."""

    def formatException(self, ei: Any) -> str:
        if is_full(ei[1]):
            return FULL
        return "".join(traceback.format_tb(ei[2])) + ei[0].__name__
