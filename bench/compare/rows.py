"""The lines of the tables.

A benchmark is named `<group>/<row>/<contender>`. A row that is not listed here still gets a line, which compares
the time of `gyre` with its best peer's.
"""

from __future__ import annotations

from line import Line, Unit


def sized(row: str, title: str, sizes: tuple[int, ...], **options) -> list[Line]:
    """`title` has {} in place of the size."""
    return [Line(f"{row}/{size}", title.format(f"{size:,}"), **options) for size in sizes]


def with_block(row: str, **options) -> Line:
    return Line(row, "  with block", "gyre_block", **options)


def against_block(row: str) -> Line:
    """With more threads than cores, spinning must cost next to nothing."""
    return Line(row, "  against its own block", against=("gyre_block",), must_reach=0.9)


def routed(row: str, title: str, **options) -> Line:
    """Against a bare handler that does the same work."""
    return Line(row, title, "gyre_router", ("gyre",), unit=Unit.RATE, **options)


def served(row: str, title: str, of_the_floor: float) -> list[Line]:
    return [Line(row, title, unit=Unit.RATE),
            with_block(row, unit=Unit.RATE),
            Line(row, "  against the floor", against=("floor",), beside=("floor_llhttp", "floor_spin"), unit=Unit.RATE,
                 must_reach=of_the_floor),
            routed(row, "  through the router", must_reach=0.95),
            Line(row, "  behind middleware", "gyre_middleware", ("gyre",), unit=Unit.RATE),
            Line(row, "  with a coroutine", "gyre_coroutine", unit=Unit.RATE),
            Line(row, "  on a worker", "gyre_worker", unit=Unit.RATE)]


def echoed(row: str, title: str, must_reach: float = 1) -> list[Line]:
    others = {"with a coroutine": "gyre_coroutine", "with a pipe": "gyre_pipe", "on a worker": "gyre_worker"}
    return [Line(row, title, unit=Unit.RATE, must_reach=must_reach),
            with_block(row, unit=Unit.RATE),
            *(Line(row, f"  {how}", subject, unit=Unit.RATE) for how, subject in others.items())]


def latency(row: str, title: str, metric: str = "p99", must_reach: float | None = None) -> list[Line]:
    """One line for each way of waiting."""
    options = {"metric": metric, "unit": Unit.PERCENTILES}
    return [Line(row, title, **options),
            with_block(row, beside=("floor",), must_reach=must_reach, **options),
            Line(row, "  with spin", "gyre_spin", ("asio_spin", "floor_spin"), **options)]


def paced(row: str, title: str) -> list[Line]:
    return [line for rate in (10_000, 50_000) for line in latency(f"{row}/{rate}", f"{title}, {rate:,}/s")]


JSON_TEXTS = {"tiny": "a tiny object", "small": "a small object", "records": "2,000 records", "huge": "50,000 records",
              "numbers": "numbers", "prose": "prose", "wide": "one wide object"}
BODY_SIZES = (1_000, 37_000, 1_000_000)

# docs/benchmarks.md has a place for each section, and for OTHER.
OTHER = "other"
SECTIONS = {
    "loop": [
        Line("loop/post_chain", "Post on the same loop", shows_cpu=False, must_reach=2),
        Line("loop/post_wide", "  with 256 queued", shows_cpu=False),
        Line("loop/post_stream/1", "Post from another thread", must_reach=1),
        Line("loop/post_stream/1", "  against Asio", against=("asio",), must_reach=3),
        with_block("loop/post_stream/1"),
        Line("loop/post_stream/2", "Post from 2 threads"),
        against_block("loop/post_stream/2"),
        Line("loop/post_stream/8", "Post from 8 threads"),
        against_block("loop/post_stream/8"),
        Line("loop/hop", "Hop to another loop and back", must_reach=20),
        with_block("loop/hop", must_reach=0.95),
        Line("loop/hop", "  with spin", "gyre_spin", against=("asio_spin",), must_reach=1.3),
        Line("loop/hop_crowded", "Hop and back, 4 loops to a core"),
        against_block("loop/hop_crowded"),
        Line("loop/await_ready", "Await a ready child coroutine", shows_cpu=False, must_reach=1.5),
        Line("loop/blocking", "Unordered blocking job, 64 in flight on 4 threads", must_reach=1.5),
        with_block("loop/blocking"),
        against_block("loop/blocking"),
    ],
    "timers": [
        *sized("loop/rearm_oldest", "Cancel and arm the oldest of {}", (1_000, 100_000), shows_cpu=False),
        *sized("loop/rearm_oldest", "Cancel and arm the oldest of {}", (1_000_000,), shows_cpu=False, must_reach=4),
        *sized("loop/rearm_oldest", "Cancel and arm the oldest of {}", (10_000_000,), shows_cpu=False),
        *sized("loop/rearm_random", "Cancel and arm any of {}", (1_000, 1_000_000), shows_cpu=False),
        Line("loop/lateness", "Lateness of a 200 µs timer, p50", metric="p50", must_reach=1),
        Line("loop/lateness", "  p99", metric="p99", shows_cpu=False, must_reach=1),
        Line("loop/lateness", "  p50 with block", "gyre_block", metric="p50"),
        Line("loop/expiry", "Longest turn as a million expire", metric="longest", at_most=1e6),
    ],
    "latency": [
        *paced("loop/hop_paced", "Hop from a thread to a loop"),
        *paced("bus/request_paced", "Bus request and reply"),
        *paced("net/paced", "TCP echo"),
        *paced("http/paced", "HTTP request"),
        *latency("http/half_load", "HTTP request at half of full load", "p999", must_reach=1),
    ],
    "http": [
        *served("http/one_at_a_time", "HTTP, one request at a time", 0.95),
        *served("http/pipelined", "HTTP, 16 pipelined", 0.72),
        *served("http/pipelined_browser", "HTTP, 16 pipelined with 10 headers", 0.48),
        *served("http/round_trip", "HTTP, one connection", 1.8),
        *sized("http/connections", "HTTP, {} connections", (10, 100, 1_000, 10_000), beside=("floor",), unit=Unit.RATE),
        Line("http/loops/1", "HTTP, 16 pipelined on 1 loop", unit=Unit.RATE),
        Line("http/loops/2", "HTTP, 16 pipelined on 2 loops", unit=Unit.RATE),
        against_block("http/loops/2"),
        *sized("http/body", "HTTP, a response of {} B", BODY_SIZES, beside=("floor",), unit=Unit.RATE),
        *sized("http/upload", "HTTP, a request of {} B", BODY_SIZES, unit=Unit.RATE),
        *(routed(f"http/routes/{count}", f"HTTP, a parameter among {count:,} routes") for count in (10, 1_000)),
        routed("http/json", "HTTP, a JSON response"),
        *(routed(f"http/json_echo/{count}", f"HTTP, JSON in and out, an array of {count:,}") for count in (1, 2_000)),
        *(routed(f"http/echo/{size}", f"HTTP, an echo of {size:,} B") for size in (65_536, 8_388_608)),
        *sized("http/file", "HTTP, a static file of {} B", (1_024, 10_485_760), unit=Unit.RATE, must_reach=0.9),
        Line("http/idle_memory", "HTTP, memory for an idle connection", beside=("floor",), metric="bytes",
             unit=Unit.BYTES, shows_cpu=False, at_most=512),
    ],
    "client": [
        *(line for pool in (1, 64) for line in (
            Line(f"http/client/{pool}", f"GET with a pool of {pool}", unit=Unit.RATE, must_reach=2),
            with_block(f"http/client/{pool}", unit=Unit.RATE))),
        Line("http/client_download", "Download 1 GiB"),
        Line("http/client_download", "  the process's peak memory", metric="bytes", unit=Unit.BYTES, shows_cpu=False,
             at_most=32e6),
        *sized("http/proxy", "Proxy a response of {} B", (13, 37_000), unit=Unit.RATE, must_reach=1),
    ],
    "net": [
        *echoed("net/echo_1/64", "TCP echo of 64 B, one connection", 1.8),
        *echoed("net/echo_1/4096", "TCP echo of 4 KiB, one connection"),
        *echoed("net/echo_1/1048576", "TCP echo of 1 MiB, one connection"),
        *echoed("net/echo_1000/64", "TCP echo of 64 B, 1,000 connections"),
        *echoed("net/echo_1000/4096", "TCP echo of 4 KiB, 1,000 connections"),
        Line("net/echo_1000/1048576", "TCP echo of 1 MiB, 1,000 connections", unit=Unit.RATE, must_reach=1),
        Line("net/accept", "TCP connections accepted, each with one echo", unit=Unit.RATE, must_reach=1),
        *sized("net/tls_1", "TLS echo of {} B, one connection", (64, 1_048_576), unit=Unit.RATE, must_reach=1),
        *sized("net/tls_64", "TLS echo of {} B, 64 connections", (64, 4_096), unit=Unit.RATE, must_reach=1),
        *sized("net/udp", "UDP echo of {} B", (1_400, 64), unit=Unit.RATE, must_reach=1),
        Line("net/udp/64", "  with a coroutine", "gyre_coroutine", unit=Unit.RATE),
        Line("net/idle_memory", "TCP, memory for an idle connection", metric="bytes", unit=Unit.BYTES, shows_cpu=False,
             at_most=256),
        Line("net/idle_memory", "  with a coroutine", "gyre_coroutine", metric="bytes", unit=Unit.BYTES, shows_cpu=False),
    ],
    "websocket": [
        *sized("websocket/echo", "WebSocket echo of {} B", (64, 1_000, 16_000), unit=Unit.RATE, must_reach=0.9),
        Line("websocket/echo/64", "WebSocket echo of 64 B in a coroutine", "gyre_coroutine", unit=Unit.RATE),
        Line("websocket/text", "WebSocket echo of 1,000 B of text", unit=Unit.RATE, must_reach=0.9),
        Line("websocket/large", "WebSocket echo of 1 MB", unit=Unit.RATE),
        Line("websocket/pipelined", "WebSocket echo of 64 B, 16 at a time", unit=Unit.RATE),
        Line("websocket/pipelined", "  in a coroutine", "gyre_coroutine", unit=Unit.RATE),
        *sized("websocket/client", "WebSocket client, a round trip of {} B", (64, 16_000)),
    ],
    "bus": [
        Line("bus/send", "Bus send to another loop", most_overhead=30),
        Line("bus/send_awaited", "  awaiting room", against=()),
        Line("bus/send_to_coroutine", "  to a coroutine"),
        Line("bus/send_to_worker", "  to a worker"),
        Line("bus/send_300_bytes", "  a 300 B structure"),
        Line("bus/request", "Bus request, 64 in flight", most_overhead=140),
        Line("bus/request_1_megabyte", "  1 MB each way"),
        *sized("bus/publish", "Publish to {}, each delivery", (1, 100, 10_000)),
        *sized("bus/addresses", "Register and remove, each of {} addresses", (10_000, 100_000)),
        *sized("bus/consumers", "Register and remove, each of {} at one address", (10_000, 100_000)),
    ],
    "nats": [
        *sized("nats/publish", "Publish over NATS, {} B", (16, 4_096), unit=Unit.RATE, must_reach=0.8),
        *sized("nats/request", "Request over NATS, {} B", (16, 65_536), against=("nats_c",), must_reach=0.8),
        *sized("nats/request", "Request over NATS, {} B, against SendAsap", (16, 65_536), against=("nats_c_asap",),
               must_reach=0.8),
    ],
    "deploy": [
        *sized("deploy/instances", "Each of {} instances", (10_000, 100_000)),
        *sized("deploy/separate", "Each of {} deployments", (10_000, 100_000)),
    ],
    "json": [Line(f"json/{call}_{shape}", f"{verb} {text}", shows_cpu=False)
             for call, verb in (("parse", "Parse"), ("dump", "Serialise")) for shape, text in JSON_TEXTS.items()],
}

# The panels of the README's chart.
HEADLINES = [
    Line("loop/post_chain", "Posts on the same loop"),
    Line("loop/post_stream/1", "Posts from another thread", beside=("gyre_block",)),
    Line("loop/hop", "Hops to another loop and back", beside=("gyre_block", "asio_spin")),
    Line("loop/rearm_oldest/1000000", "Timers cancelled and armed, a million live"),
    Line("http/one_at_a_time", "HTTP requests on one core", beside=("floor",)),
    Line("http/pipelined", "HTTP requests on one core, 16 pipelined", beside=("floor",)),
]

# How contenders are shown, where that differs from their names.
NAMES = {"nats_c": "nats.c", "nats_c_asap": "nats.c, SendAsap", "tcp": "Gyre's TCP", "nginx_sendfile": "nginx with sendfile",
         "gyre": "Gyre", "gyre_block": "Gyre, block", "asio": "Asio", "asio_spin": "Asio, spinning", "netty": "Netty",
         "floor_llhttp": "floor with llhttp", "floor_spin": "floor, spinning", "post": "bare posts"}
