"""The collection's tables. Each script leads from one version of the format to the next."""

_TO_VERSION_1 = """
CREATE TABLE collection (name TEXT NOT NULL, token TEXT NOT NULL, revision INTEGER NOT NULL);
CREATE TABLE readers (
    reader INTEGER PRIMARY KEY AUTOINCREMENT,
    token_hash TEXT NOT NULL UNIQUE,
    platform_id TEXT UNIQUE COLLATE NOCASE,
    consent_text TEXT NOT NULL,
    consented REAL NOT NULL,
    seen REAL NOT NULL,
    finished INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE trials (
    reader INTEGER NOT NULL REFERENCES readers ON DELETE CASCADE,
    position INTEGER NOT NULL,
    item TEXT NOT NULL,
    digest TEXT NOT NULL,
    upload BLOB,
    PRIMARY KEY (reader, position)
);
CREATE TABLE validations (
    reader INTEGER NOT NULL REFERENCES readers ON DELETE CASCADE,
    name TEXT NOT NULL,
    upload BLOB NOT NULL,
    UNIQUE (reader, name)
);
"""
_TO_VERSION_2 = """
ALTER TABLE collection ADD COLUMN design BLOB;
ALTER TABLE readers ADD COLUMN list INTEGER NOT NULL DEFAULT 0;
ALTER TABLE readers ADD COLUMN about BLOB;
ALTER TABLE readers ADD COLUMN screened_out TEXT;
ALTER TABLE trials ADD COLUMN first_showing TEXT;
"""
MIGRATIONS = (_TO_VERSION_1, _TO_VERSION_2)
