"""A Galgo auth plugin that logs in whoever shows one fixed token, as a stored user."""

import hmac
import json
import os
import sys
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import grpc
from galgo.plugin.v1 import auth_pb2 as auth
from galgo.plugin.v1 import auth_pb2_grpc, plugin_pb2_grpc
from galgo.plugin.v1 import plugin_pb2 as plugin
from galgo.plugin.v1 import types_pb2 as types

CONTRACT_VERSION = "1"
# This descriptor reaches its end when the broker is gone.
LIFELINE = 3
MIN_TOKEN_BYTES = 16
# A login ends after this, so that a token that was changed stops working.
SESSION_SECONDS = 3600

DESCRIPTION = plugin.DescribeResponse(
    kind="auth",
    name="token",
    summary="Logs in whoever shows one fixed token.",
    settings=[
        plugin.Setting(
            key="token",
            type=plugin.SETTING_TYPE_STRING,
            help="The token that clients show.",
            secret=True,
        ),
        plugin.Setting(
            key="act_as",
            type=plugin.SETTING_TYPE_STRING,
            help="The stored user that they become.",
            default_items=["guest"],
        ),
    ],
)


@dataclass(frozen=True)
class Settings:
    token: bytes
    act_as: str

    @staticmethod
    def of(values: Iterable[plugin.Value]) -> "Settings":
        given = {value.key: value.items[0] for value in values}
        return Settings(given.get("token", "").encode(), given.get("act_as", ""))

    def mistakes(self) -> Iterable[plugin.Mistake]:
        if len(self.token) < MIN_TOKEN_BYTES:
            yield plugin.Mistake(
                key="token", message=f"must be at least {MIN_TOKEN_BYTES} bytes"
            )
        if not self.act_as:
            yield plugin.Mistake(key="act_as", message="must name a user")


def log(level: str, message: str, **fields: str) -> None:
    """Adds a line to the broker's log."""
    print(json.dumps({"@level": level, "@message": message, **fields}), file=sys.stderr)


class TokenAuth(plugin_pb2_grpc.PluginServicer, auth_pb2_grpc.AuthenticatorServicer):
    # The broker calls Start before it asks about any credential.
    settings: Settings

    def Describe(
        self, request: plugin.DescribeRequest, context: grpc.ServicerContext
    ) -> plugin.DescribeResponse:
        return DESCRIPTION

    def Validate(
        self, request: plugin.ValidateRequest, context: grpc.ServicerContext
    ) -> plugin.ValidateResponse:
        return plugin.ValidateResponse(mistakes=Settings.of(request.values).mistakes())

    def Start(
        self, request: plugin.StartRequest, context: grpc.ServicerContext
    ) -> plugin.StartResponse:
        settings = Settings.of(request.values)
        for mistake in settings.mistakes():
            context.abort(
                grpc.StatusCode.INVALID_ARGUMENT, f"{mistake.key}: {mistake.message}"
            )
        self.settings = settings
        log("info", "accepting the token", act_as=settings.act_as)
        return plugin.StartResponse()

    def Ping(
        self, request: plugin.PingRequest, context: grpc.ServicerContext
    ) -> plugin.PingResponse:
        return plugin.PingResponse()

    def Stop(
        self, request: plugin.StopRequest, context: grpc.ServicerContext
    ) -> plugin.StopResponse:
        return plugin.StopResponse()

    def Authenticate(
        self, request: auth.AuthenticateRequest, context: grpc.ServicerContext
    ) -> auth.AuthenticateResponse:
        shown = request.credential
        if shown.kind != types.CREDENTIAL_KIND_TOKEN or not hmac.compare_digest(
            shown.secret, self.settings.token
        ):
            return auth.AuthenticateResponse(verdict=auth.VERDICT_NOT_MINE)
        principal = types.Principal(act_as=self.settings.act_as)
        principal.expires_at.FromSeconds(int(time.time()) + SESSION_SECONDS)
        return auth.AuthenticateResponse(
            verdict=auth.VERDICT_ACCEPTED, principal=principal
        )


def main() -> None:
    if os.environ.get("GALGO_PLUGIN") != "galgo":
        sys.exit("This is a plugin. Name it in a `plugin` block of a Galgo broker.")
    socket = os.path.join(os.environ["PLUGIN_UNIX_SOCKET_DIR"], "token.sock")
    server, module = grpc.server(ThreadPoolExecutor(max_workers=4)), TokenAuth()
    plugin_pb2_grpc.add_PluginServicer_to_server(module, server)
    auth_pb2_grpc.add_AuthenticatorServicer_to_server(module, server)
    server.add_insecure_port(f"unix:{socket}")
    server.start()
    print(f"1|{CONTRACT_VERSION}|unix|{socket}|grpc", flush=True)
    os.read(LIFELINE, 1)
    server.stop(grace=None)


if __name__ == "__main__":
    main()
