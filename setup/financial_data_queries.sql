-- Queries to start from. Each runs as it stands on CrateDB and PostgreSQL.
-- In SQLite, first open the file under the schema's name: ATTACH '.daybook/prices.db' AS doc

-- Latest prices: each ticker's last stored day.
SELECT p.ticker, c.name, p.closing_date, p.close, p.volume
FROM doc.sp500 p
JOIN (SELECT ticker, max(closing_date) AS last_day FROM doc.sp500 GROUP BY ticker) l
    ON l.ticker = p.ticker AND l.last_day = p.closing_date
LEFT JOIN doc.sp500_companies c ON c.ticker = p.ticker
ORDER BY p.ticker;

-- Daily returns of one ticker, with dividends reinvested. 0.01 is one per cent.
SELECT closing_date, adjusted_close / lag(adjusted_close) OVER (ORDER BY closing_date) - 1 AS daily_return
FROM doc.sp500
WHERE ticker = 'MSFT'
ORDER BY closing_date;

-- Sector performance over the last 21 sessions, about a month. Each of today's members weighs the same.
SELECT c.sector, count(*) AS members, avg(later.adjusted_close / earlier.adjusted_close - 1) AS mean_return
FROM doc.sp500_companies c
JOIN doc.sp500 later ON later.ticker = c.ticker
JOIN doc.sp500 earlier ON earlier.ticker = c.ticker
WHERE c.is_member
    AND later.closing_date = (SELECT max(closing_date) FROM doc.sp500)
    AND earlier.closing_date = (
        SELECT closing_date FROM doc.sp500 GROUP BY closing_date ORDER BY closing_date DESC LIMIT 1 OFFSET 21
    )
GROUP BY c.sector
ORDER BY mean_return DESC;
