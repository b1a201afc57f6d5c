"""Lets the Go tests call Iggy's Python SDK: one JSON request and reply a line."""

import asyncio
import json
import struct
import sys
from typing import TypedDict

from apache_iggy import (
    BackgroundProducerConfig,
    Consumer,
    HeaderKey,
    HeaderValue,
    IggyClient,
    IggyProducer,
    Partitioning,
    PollingStrategy,
    ReceiveMessage,
    SendMessage,
    SendMessagesResponse,
)

GET_OFFSET, STORE_OFFSET = 120, 121


class Header(TypedDict, total=False):
    key: str
    text: str
    number: int


class Message(TypedDict):
    offset: int
    payload: str
    headers: list[Header]


Request = TypedDict(
    "Request",
    {
        "op": str,
        "stream": str,
        "topic": str,
        "username": str,
        "password": str,
        "partitions": int,
        "partition": int,
        "key": str,
        "balanced": bool,
        "background": bool,
        "messages": list[Message],
        "consumer": str,
        "from": str,
        "offset": int,
        "count": int,
        "auto_commit": bool,
    },
)


class Reply(TypedDict, total=False):
    error: str
    names: list[str]
    counts: list[int]
    partition: int
    offset: int | None
    messages: list[Message]


def to_sdk(message: Message) -> SendMessage:
    headers = {
        HeaderKey.String(header["key"]): HeaderValue.String(header["text"])
        if "text" in header
        else HeaderValue.UnsignedInt32(header["number"])
        for header in message.get("headers", [])
    }
    return SendMessage(message["payload"], headers or None)


def from_sdk(message: ReceiveMessage) -> Message:
    headers: list[Header] = []
    for key, value in (message.user_headers() or {}).items():
        if isinstance(value, HeaderValue.UnsignedInt32):
            headers.append({"key": key.value, "number": value.value})
        else:
            headers.append({"key": key.value, "text": value.value})
    return {
        "offset": message.offset(),
        "payload": message.payload().decode(),
        "headers": sorted(headers, key=lambda header: header["key"]),
    }


def partitioning(request: Request) -> Partitioning:
    if request["balanced"]:
        return Partitioning.balanced()
    if request["key"]:
        return Partitioning.messages_key(request["key"])
    return Partitioning.partition_id(request["partition"])


def batch(request: Request) -> list[SendMessage]:
    return [to_sdk(message) for message in request["messages"]]


def confirm(sent: SendMessagesResponse) -> Reply:
    if not sent.confirmations:
        return {}
    first = sent.confirmations[0]
    return {"partition": first.partition_id, "offset": first.base_offset}


async def poll(client: IggyClient, request: Request) -> Reply:
    strategies: dict[str, PollingStrategy] = {
        "": PollingStrategy.Offset(request["offset"]),
        "first": PollingStrategy.First(),
        "last": PollingStrategy.Last(),
        "next": PollingStrategy.Next(),
    }
    messages = await client.poll_messages(
        request["stream"],
        request["topic"],
        consumer=Consumer.Single(request["consumer"]),
        polling_strategy=strategies[request["from"]],
        count=request["count"],
        auto_commit=request["auto_commit"],
        partition_id=request["partition"],
    )
    return {"messages": [from_sdk(message) for message in messages]}


def offset_ref(request: Request) -> bytes:
    """The SDK has no offset calls, so their bodies go as raw requests."""
    single_consumer, by_name = b"\x01", b"\x02"
    body = single_consumer
    for name in request["consumer"], request["stream"], request["topic"]:
        body += by_name + bytes([len(name.encode())]) + name.encode()
    return body + struct.pack("<?I", True, request["partition"])


async def call(client: IggyClient, request: Request) -> Reply:
    """Makes one of the client's own calls."""
    stream, topic = request["stream"], request["topic"]
    match request["op"]:
        case "connect":
            await client.connect()
        case "ping":
            await client.ping()
        case "login":
            await client.login_user(request["username"], request["password"])
        case "logout":
            await client.logout_user()
        case "create_stream":
            await client.create_stream(stream)
        case "list_streams":
            return {"names": [each.name for each in await client.get_streams()]}
        case "purge_stream":
            await client.purge_stream(stream)
        case "delete_stream":
            await client.delete_stream(stream)
        case "create_topic":
            await client.create_topic(stream, topic, request["partitions"])
        case "list_topics":
            return {"names": [each.name for each in await client.get_topics(stream)]}
        case "get_stream":
            found = await client.get_stream(stream)
            return {"names": [each.name for each in found.topics]} if found else {}
        case "get_topic":
            details = await client.get_topic(stream, topic)
            if details:
                return {"counts": [each.messages_count for each in details.partitions]}
        case "purge_topic":
            await client.purge_topic(stream, topic)
        case "delete_topic":
            await client.delete_topic(stream, topic)
        case "send":
            by, messages = partitioning(request), batch(request)
            return confirm(await client.send_messages(stream, topic, by, messages))
        case "poll":
            return await poll(client, request)
        case "store_offset":
            body = offset_ref(request) + struct.pack("<Q?", request["offset"], True)
            await client.send_binary_request(STORE_OFFSET, body)
        case "get_offset":
            body = await client.send_binary_request(GET_OFFSET, offset_ref(request))
            return {"offset": struct.unpack("<IQQ", body)[2] if body else None}
        case unknown:
            raise ValueError(f"no such op: {unknown}")
    return {}


class Driver:
    producer: IggyProducer

    def __init__(self, url: str) -> None:
        self.client = IggyClient.from_connection_string(url)

    async def perform(self, request: Request) -> Reply:
        match request["op"]:
            case "open_producer":
                self.producer = await self.client.producer(
                    request["stream"],
                    request["topic"],
                    partitioning(request),
                    BackgroundProducerConfig() if request["background"] else None,
                    topic_partitions_count=max(request["partitions"], 1),
                )
            case "produce":
                return confirm(await self.producer.send(batch(request)))
            case "close_producer":
                await self.producer.shutdown()
            case _:
                return await call(self.client, request)
        return {}


async def main(url: str) -> None:
    driver = Driver(url)
    while line := await asyncio.to_thread(sys.stdin.buffer.readline):
        try:
            reply = await driver.perform(json.loads(line))
        except RuntimeError as error:  # how the SDK reports every failure
            reply = {"error": str(error)}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
