"""The variables that point Bedrock's clients at llmsim, and leave the other services of AWS alone."""

import os
from collections.abc import Mapping

from llmsim.dialects.clients import Variables

_ENDPOINTS = (
    "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
    "AWS_BEDROCK_RUNTIME_ENDPOINT",
    "ANTHROPIC_BEDROCK_MANTLE_BASE_URL",
)
_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
_TOKEN = "AWS_BEARER_TOKEN_BEDROCK"
_REGIONS = ("AWS_REGION", "AWS_DEFAULT_REGION")
# Each of these says where credentials are to be had.
_SOURCES = (
    *_KEYS,
    "AWS_SESSION_TOKEN",
    "AWS_PROFILE",
    "AWS_DEFAULT_PROFILE",
    "AWS_ROLE_ARN",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_EC2_METADATA_SERVICE_ENDPOINT",
    "AWS_CREDENTIAL_FILE",
)
_FILES = {
    "AWS_SHARED_CREDENTIALS_FILE": ("~/.aws/credentials",),
    "AWS_CONFIG_FILE": ("~/.aws/config",),
    "BOTO_CONFIG": ("~/.boto", "/etc/boto.cfg"),
}


def variables(url: str, key: str, given: Mapping[str, str]) -> Variables:
    found: Variables = {
        **dict.fromkeys(_ENDPOINTS, url),
        # With one, boto3 refuses a URL that is not https.
        _TOKEN: key if given.get(_TOKEN) and url.startswith("https:") else None,
        "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "false",  # To unset it would let the config file say true.
    }
    if _has_credentials(given, key):  # Dummy keys from earlier would hide them.
        return found | {name: None for name in _KEYS if given.get(name) == key}
    region = next(filter(None, map(given.get, _REGIONS)), "us-east-1")
    return found | dict.fromkeys(_KEYS, key) | {name: given.get(name) or region for name in _REGIONS}


def _has_credentials(given: Mapping[str, str], dummy: str) -> bool:
    paths = [path for name, usual in _FILES.items() for path in ([given[name]] if name in given else usual)]
    return any(given.get(name, "") not in ("", dummy) for name in _SOURCES) or any(
        os.path.isfile(os.path.expanduser(os.path.expandvars(path))) for path in paths
    )
