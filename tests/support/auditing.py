"""Run an audit through the tests' own gateway, in this process or as the command."""

import asyncio
from functools import cache

from e2e.running import free_port
from llmsim.audit.cases import cases_by_route
from llmsim.audit.driver import Driver
from llmsim.audit.report import AuditReport
from llmsim.audit.settings import Settings
from llmsim.client.connection import Target
from llmsim.protocols.registry import client_headers
from llmsim.scenario.library import EDITION
from llmsim.server.transport.port import bind, url_of
from tests.support.client import PATIENCE
from tests.support.gateway import gateway
from tests.support.processes import run

ANY_PATH = "/{path:.*}"
_SLOW = ("stall", "stall_keepalive", "only_pings_while_thinking")


@cache
def routes(with_slow=False):
    return {
        route: [case for case in cases if with_slow or case.name not in _SLOW]
        for route, cases in cases_by_route(EDITION).items()
    }


async def audit_at(url, sock, only=(), *, accept=(), tell=lambda line: None, with_slow=False, **settings):
    usual = {"timeout": PATIENCE, "patience": 10, "wait": None, "concurrency": 24}
    headers = [*client_headers(None).items()]
    settings = Settings(gateway=Target(url), model="m", headers=headers, only=only, **usual | settings)
    return AuditReport(await Driver(settings, sock, lambda *_: None, tell).run(routes(with_slow)), accept, [])


async def audit(aiohttp_server, fault, *only, **options):
    """The options are the gateway's and the audit's."""
    own = {key: options.pop(key) for key in ("path", "gate", "edit", "note_status") if key in options}
    sock = bind("127.0.0.1", 0)
    server = await aiohttp_server(gateway(url_of(sock), fault, **own))
    return await audit_at(str(server.make_url("")), sock, only, **options)


async def command(aiohttp_server, fault, *arguments, **options):
    port = free_port()
    server = await aiohttp_server(gateway(f"http://127.0.0.1:{port}", fault, **options))
    return await asyncio.to_thread(run, "audit", "--via", server.make_url("/v1"), "--port", port, *arguments)


def ids(report):
    return [finding.id for finding in report.findings]
