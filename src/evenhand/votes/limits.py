"""What is refused, so that a wrong or hostile file cannot use up the machine."""

LONGEST_FIELD = 10_000  # bytes in an id, title or answer; other columns are never kept
LONGEST_CELL = 10_000_000  # characters in any field of a text file that needs careful parsing
MOST_COLUMNS = 20_000
MOST_ASPECTS = 1_000
DEEPEST_JSON = 64
LARGEST_WORKBOOK = 1 << 30  # bytes, unpacked
MOST_CELLS = 30_000_000  # in the rectangle that a workbook's sheet or a JSON document spans
# A gzip file may unpack to the greater of these. Vote logs shrink 3 to 30 times.
GZIP_RATIO = 200
GZIP_ALLOWANCE = 1 << 27
