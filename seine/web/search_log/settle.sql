-- Count the searches before :due, except the keystrokes on the way to another.
-- Nothing says who asked, so a keystroke is known by what follows it.
INSERT INTO counts
SELECT origin, query, CAST(at / 86400 AS INTEGER), 1, is_empty, is_empty
FROM recent AS this
WHERE at < :due
    -- It was typed on. A program's search may be a keystroke too, if its last word grew.
    AND NOT EXISTS (
        SELECT 1 FROM recent
        WHERE origin = this.origin
            AND query > this.query || iif(this.is_typing, '', '!') AND query < this.query || char(0x10FFFF)
            AND at > this.at AND at < this.at + iif(this.is_typing, :pause_s, :keystroke_s)
    )
    -- It was submitted as it stood.
    AND NOT (is_typing AND EXISTS (
        SELECT 1 FROM recent
        WHERE origin = this.origin AND query = this.query AND at > this.at AND at < this.at + :pause_s
    ))
    -- Its end was deleted at once.
    AND NOT (is_typing AND EXISTS (
        SELECT 1 FROM recent
        WHERE origin = this.origin
            AND query IN (
                substr(this.query, 1, length(this.query) - 1),
                substr(this.query, 1, length(this.query) - 2),
                substr(this.query, 1, length(this.query) - 3)
            )
            AND at > this.at AND at < this.at + :keystroke_s
    ))
    -- One ASCII letter is what deleting a query leaves last.
    AND NOT (is_typing AND length(CAST(query AS BLOB)) = 1)
ORDER BY at
ON CONFLICT (origin, query, day) DO UPDATE
SET searches = searches + 1, empty = empty + excluded.empty, is_empty = excluded.is_empty
