"""Judges the response to GET /v1/info, which comes before the first call to each instance."""

import dataclasses
import re
from http import HTTPStatus

from ._retry import Failure, failure_of, wrong_url
from ._wire import NoReply, Reply, try_decode
from .errors import ConfigurationError, NotFound, Refusal, Unauthorized
from .models import Info

OLDEST_API = 2


def judge_info(url: str, outcome: Reply | NoReply) -> Info | Failure:
    if isinstance(outcome, NoReply) or outcome.status != HTTPStatus.OK:
        failure = failure_of(url, outcome)
        if isinstance(failure.error, NotFound):
            return _too_old(url)
        if isinstance(failure.error, Refusal) and not (failure.retry or isinstance(failure.error, Unauthorized)):
            return Failure(ConfigurationError(f"{url} may be the wrong URL: it refused /v1/info with {failure.error}"))
        return dataclasses.replace(failure, may_have_happened=False)
    info = try_decode(outcome.body, Info)
    # The prefix becomes part of SQL statements.
    if info is None or info.name != "hotrow" or not re.fullmatch(r"\w*", info.table_prefix, re.ASCII):
        return Failure(wrong_url(url, outcome.status))
    return info if info.api >= OLDEST_API else _too_old(url)


def _too_old(url: str) -> Failure:
    advice = "Upgrade it, or remove a wrong path from the URL"
    return Failure(ConfigurationError(f"the hotrow at {url} is too old for this client. {advice}"))
