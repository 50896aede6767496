"""How many events one core takes, and whether a visitor's shelf slows as events pile up.

    python -m tests.benchmarks.speed_events FOLDER [--events 10000000] [--database URL]

FOLDER keeps the large store, so only the first run has to fill it; that takes minutes and 4 GB.
The shop is tiny, so that the engine's time does not hide the database's.
"""

import argparse
import random
import tempfile
import time
import uuid
from pathlib import Path
from statistics import median, quantiles

import httpx
import orjson
import psutil
import sqlalchemy as sa

from alsobought import Client, Event, Recommender, build
from alsobought.results.counting import count_events
from alsobought.store.changes import connections
from alsobought.store.events import store
from alsobought.store.events.ledger import bookkeeping
from alsobought.store.events.ledger.tables import PROGRESS
from alsobought.store.events.records import now
from alsobought.store.events.tables import EVENTS
from tests import shops
from tests.server.harness import BEARER, KEY, PATIENCE
from tests.server.processes import announced_addresses, serve

FEW_EVENTS, EVENTS_A_VISITOR, ITEMS = 10_000, 20, 200
_SCATTER, _PRIME, _UUID_TAIL = 2_654_435_761, 4_294_967_291, "-52ad-4c08-9e61-d4a07b8f25c3"


def visitor_id(number):
    return f"{number * _SCATTER % _PRIME}{_UUID_TAIL}"


def made_up_events(count):
    """A query. Ids are in no order, and each visitor's events lie far apart in the table."""
    numbers = sa.select(sa.cast(0, sa.BigInteger).label("n")).cte(recursive=True)
    n = numbers.union_all(sa.select(numbers.c.n + 1).where(numbers.c.n < count - 1)).c.n
    visitor, step = n % (visitors := count // EVENTS_A_VISITOR), n // visitors

    def as_id(number):
        return sa.cast(number * _SCATTER % _PRIME, sa.Text) + _UUID_TAIL

    values = {
        "type": sa.case({7: "cart", 8: "cart", 9: "purchase"}, value=step, else_="view"),
        "time": n + (now() - count),
        "received": n + (now() - count),
        "trusted": sa.true(),
        "visitor_id": as_id(visitor),
        "item_id": "p" + sa.cast((visitor + 8 * step) % ITEMS, sa.Text),
        "event_id": as_id(n),
        "owner": "v:" + as_id(visitor),
        "repeat_key": ":" + as_id(n),
    }
    return sa.select(*(value.label(name) for name, value in values.items()))


def filled_shop(folder, count, database):
    if not (folder / "CURRENT").exists():
        build(shops.orders(), shops.catalog(), store=folder, database=database)
    shop = Recommender(folder, database)
    with shop.events.store.writing() as connection:
        if connection.scalar(sa.select(sa.func.max(EVENTS.c.position))) is None:
            rows = made_up_events(count)
            for index in EVENTS.indexes:
                index.drop(connection)
            connection.execute(sa.insert(EVENTS).from_select(rows.selected_columns.keys(), rows))
            for index in EVENTS.indexes:
                index.create(connection)
            if database:
                connection.exec_driver_sql(f"ANALYZE {EVENTS.name}")
        # As if a server had counted them for the results as they came.
        bookkeeping.put(connection, PROGRESS, [(1, bookkeeping.last_position(connection), now())])
    assert len(shop.events.recent(visitor_id(1)).events) >= EVENTS_A_VISITOR
    shop.warm_up()
    return shop


def read_index(shop):
    with shop.events.store.reading() as connection:
        connection.scalar(sa.select(sa.func.count()).where(EVENTS.c.owner > ""))


def time_shelves(shops_by_size, rounds):
    """The stores take turns, so that a busy machine slows both alike. There is no seed, or a
    second run would find its visitors in memory."""
    times = {count: [] for count in shops_by_size}
    for _ in range(rounds):
        for count, shop in shops_by_size.items():
            visitor = visitor_id(random.randrange(count // EVENTS_A_VISITOR))
            start = time.perf_counter()
            shop.for_you(visitor_id=visitor)
            times[count].append(1000 * (time.perf_counter() - start))
    for count, each in times.items():
        slow = quantiles(each, n=100)[-1]
        print(f"for_you with {count:,} events: median {median(each):.2f} ms, 99% {slow:.2f} ms")
    few, many = map(median, times.values())
    print(f"ratio of the medians: {many / few:.2f}")


def new_events(count):
    """As a backend sends them: random ids, four events a visitor, and one in ten signed in."""
    for number in range(count):
        if number % 4 == 0:
            visitor = {"visitor_id": str(uuid.uuid4())}
            visitor |= {"user_id": f"u{random.getrandbits(20)}"} if number % 40 == 0 else {}
        item = shops.item_id(random.randrange(ITEMS))
        (kind,) = random.choices(["view", "cart", "purchase"], [85, 10, 5])
        yield {"type": kind, "item_id": item, "event_id": str(uuid.uuid4()), **visitor}


def processor_seconds(server, shop, database):
    """Of the server, and of PostgreSQL if it is on this machine."""
    family = [psutil.Process(server.pid)]
    if database:
        with shop.events.store.reading() as connection:
            own = psutil.Process(connection.scalar(sa.select(sa.func.pg_backend_pid())))
        family += [own.parent(), *own.parent().children()]
    return sum(sum(process.cpu_times()[:4]) for process in family)


def time_recording(shop, size, count, database):
    options = [f"--database={database}"] if database else []
    with serve(shop.source.store.location, *options) as server:
        grpc_address, http_address = announced_addresses(server)
        with (
            Client(grpc_address, KEY, PATIENCE) as client,
            httpx.Client(headers=BEARER, timeout=PATIENCE, trust_env=False) as http,
        ):

            def over_http(events):
                body = orjson.dumps({"events": events})
                return http.post(f"http://{http_address}/v1/events", content=body).json()[
                    "recorded"
                ]

            def over_grpc(events):
                return client.record_events([Event(**event) for event in events]).recorded

            for name, send, batch in (
                ("HTTP", over_http, 1000),
                ("gRPC", over_grpc, 1000),
                ("HTTP", over_http, 100),
            ):
                send(list(new_events(batch)))
                batches = [list(new_events(batch)) for _ in range(count // batch)]
                used, start = processor_seconds(server, shop, database), time.perf_counter()
                assert sum(map(send, batches)) == count
                seconds = time.perf_counter() - start
                # The server would count them for the results a little later.
                own = time.process_time()
                list(count_events(shop, 1000))
                own = time.process_time() - own
                used = processor_seconds(server, shop, database) - used + own
                print(
                    f"{size:,} events stored, {name} in batches of {batch:,}: "
                    f"{count / used:,.0f} a processor second ({own / used:.0%} of it to count "
                    f"results); {count / seconds:,.0f} a second "
                    "from one caller who waits for each answer"
                )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--sent", type=int, default=30_000, help="in each timing; 0 skips them")
    parser.add_argument("--database", help="a scratch PostgreSQL database on this machine")
    options = parser.parse_args()
    # One statement fills the table.
    connections.WAIT_SECONDS = 3600
    # A shelf that gave up on its events would look quick.
    store.READ_SECONDS = PATIENCE

    def schema(name):
        url = options.database
        return url and f"{url}{'&' if '?' in url else '?'}schema={name}"

    with tempfile.TemporaryDirectory(dir=options.folder.parent) as scratch:
        places = {
            FEW_EVENTS: (Path(scratch), schema(f"few_{uuid.uuid4().hex}")),
            options.events: (options.folder, schema(f"events_{options.events}")),
        }
        filled = {size: filled_shop(folder, size, url) for size, (folder, url) in places.items()}
        print("As the stores are found, in memory or on the disk:")
        time_shelves(filled, rounds=500)
        print("With the index of owners in memory:")
        read_index(filled[options.events])
        time_shelves(filled, rounds=2000)
        for size, (_, url) in places.items() if options.sent else ():
            time_recording(filled[size], size, options.sent, url)


if __name__ == "__main__":
    main()
