"""A group member on Iggy's Python SDK. member_test.go describes how it is run."""

import asyncio
import json
import os
import sys

from apache_iggy import (
    AutoCommit,
    AutoCommitAfter,
    AutoCommitWhen,
    IggyClient,
    IggyConsumer,
    ReceiveMessage,
)

COMMITS: dict[str, AutoCommit | None] = {
    "after-each": AutoCommit.After(AutoCommitAfter.ConsumingEachMessage()),
    "default": None,
    # The default also commits on a timer, which can set a replaying member back.
    "replay": AutoCommit.When(AutoCommitWhen.PollingMessages()),
}


async def read_pause() -> float | None:
    line = await asyncio.to_thread(sys.stdin.readline)
    return int(line) / 1000 if line else None


async def main(
    url: str, stream: str, topic: str, group: str, mode: str = "after-each"
) -> None:
    pause = await read_pause()
    client = IggyClient.from_connection_string(url)
    await client.connect()
    processed: dict[int, int] = {}
    stop = asyncio.Event()

    async def handle(message: ReceiveMessage) -> None:
        partition, offset = message.partition_id(), message.offset()
        payload = message.payload().decode()
        event = {"partition": partition, "offset": offset, "payload": payload}
        print(json.dumps(event), flush=True)
        if pause:
            await asyncio.sleep(pause)
        processed[partition] = offset

    async def consume() -> IggyConsumer:
        """Starts afresh after an error, any of which ends the SDK's loop."""
        while True:
            consumer = await client.consumer_group(
                group,
                stream,
                topic,
                batch_length=20,
                auto_commit=COMMITS[mode],
                allow_replay=mode == "replay",
            )
            try:
                await consumer.consume_messages(handle, stop)
                return consumer
            except RuntimeError as error:
                print(json.dumps({"error": str(error)}), flush=True)
                processed.clear()

    consuming = asyncio.create_task(consume())
    while (pause := await read_pause()) is not None:
        pass
    stop.set()
    consumer = await consuming
    # The SDK commits in the background, and has no call that waits for that.
    for partition, offset in processed.items():
        await consumer.store_offset(offset, partition)
    await client.leave_consumer_group(stream, topic, group)
    # The SDK's threads can abort an interpreter that shuts down in order.
    os._exit(0)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
