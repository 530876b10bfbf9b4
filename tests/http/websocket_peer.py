"""Python's websockets as a peer on loopback. It prints what it sees, for the test to check.

    websocket_peer.py client URL    talks to an echo, then waits for it to close
    websocket_peer.py server        prints its port, and is an echo for one client
"""

import asyncio
import os
import sys

import websockets

os.environ["no_proxy"] = "*"
SETTINGS = {"max_size": None, "ping_interval": None, "close_timeout": 60, "subprotocols": ["echo"]}


def say(*words):
    print(*words, flush=True)


async def client(url):
    async with websockets.connect(url, open_timeout=60, **SETTINGS) as socket:
        say("protocol", socket.subprotocol)
        for message in ["", "grüß € 🌀", b"", bytes(range(256)), "€" * 400_000, os.urandom(1_000_001)]:
            await socket.send(message)
            assert await socket.recv() == message
        await socket.send(["frag", "", "ments"])
        say(await socket.recv())
        await (await socket.ping(b"there?"))
        say("waiting")
        await socket.wait_closed()
        say("closed", socket.close_code)


async def server():
    finished = asyncio.Event()

    async def echo(socket):
        await (await socket.ping())
        try:
            while True:
                message = await socket.recv()
                half = len(message) // 2
                await socket.send([message[:half], message[half:]])
        except websockets.ConnectionClosed:
            await socket.wait_closed()
            say("closed", socket.close_code, socket.close_reason)
            finished.set()

    async with websockets.serve(echo, "127.0.0.1", 0, **SETTINGS) as listening:
        say(next(iter(listening.sockets)).getsockname()[1])
        await finished.wait()


asyncio.run({"client": client, "server": server}[sys.argv[1]](*sys.argv[2:]))
