"""The browsers that are signed in. They are stored, so that signing out holds on every replica."""

import time

from pronc_server.store.database import Database

MOST_PER_TOKEN = 1000


def add(database: Database, digest: str, token: str, expires: float) -> None:
    """Note a cookie's digest beside its token's. One too many displaces that token's oldest."""
    with database.transaction():
        database.insert("sign_ins", [(digest, token, expires)])
        latest = "SELECT digest FROM sign_ins WHERE token = ? ORDER BY expires DESC LIMIT ?"
        database.execute(
            f"DELETE FROM sign_ins WHERE expires < ? OR (token = ? AND digest NOT IN ({latest}))",
            *(time.time(), token, token, MOST_PER_TOKEN),
        )


def token_of(database: Database, digest: str) -> str | None:
    """Return the digest of the token with which a cookie was signed in, if it still is."""
    query = "SELECT token FROM sign_ins WHERE digest = ? AND expires > ?"
    rows = database.execute(query, digest, time.time())
    return str(rows[0][0]) if rows else None


def remove(database: Database, digest: str) -> None:
    with database.transaction(durable=True):
        database.execute("DELETE FROM sign_ins WHERE digest = ?", digest)
