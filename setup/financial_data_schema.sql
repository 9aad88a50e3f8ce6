-- The tables of financial_data_import. The DAG creates them from this file, and adds any column that a table lacks.
-- Valid for CrateDB as it stands. PostgreSQL first needs: CREATE SCHEMA doc
-- Keep one column to a line.

CREATE TABLE IF NOT EXISTS doc.sp500 (
    closing_date TIMESTAMP WITHOUT TIME ZONE NOT NULL,  -- the trading day, at midnight
    ticker TEXT NOT NULL,                               -- as Yahoo spells it: BRK-B
    adjusted_close DOUBLE PRECISION,                    -- adjusted for later splits and dividends
    open DOUBLE PRECISION,                              -- from here to dividend: adjusted for later splits only
    high DOUBLE PRECISION,
    low DOUBLE PRECISION,
    close DOUBLE PRECISION,
    volume BIGINT,
    dividend DOUBLE PRECISION,                          -- a share, on the ex-dividend day, else NULL
    split DOUBLE PRECISION,                             -- new shares for one, on the day of a split, else NULL
    PRIMARY KEY (closing_date, ticker)
);

CREATE TABLE IF NOT EXISTS doc.sp500_companies (
    ticker TEXT NOT NULL,
    name TEXT,
    sector TEXT,
    sub_industry TEXT,
    cik TEXT,                                -- the SEC's number for the company, which survives a change of ticker
    is_member BOOLEAN,                       -- on the last good list
    first_seen TIMESTAMP WITHOUT TIME ZONE,  -- the first and last day on which a run found it on the list
    last_seen TIMESTAMP WITHOUT TIME ZONE,
    list_size BIGINT,                        -- members on the list of last_seen
    PRIMARY KEY (ticker)
);

-- What an interrupted run leaves for the next one.
CREATE TABLE IF NOT EXISTS doc.sp500_progress (
    ticker TEXT NOT NULL,
    reloading BOOLEAN,  -- some of its rows may still lack the latest split or dividend
    loaded_by TEXT,     -- the unfinished run that has stored it, so that a retry need not ask again
    loaded_at BIGINT,   -- when, in epoch seconds
    PRIMARY KEY (ticker)
);
