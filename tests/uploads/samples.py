import random

from daybook.storage.s3.content import PART_SIZE

LARGE = random.Random(2).randbytes(PART_SIZE + 1000)
SMALL_FILES = {f"small/{number}.txt": b"file %d" % number for number in range(6)}
# Each way that a file can travel: first through boto3, in a burst, in one request, and in parts.
EVERY_SIZE = {**SMALL_FILES, "medium": LARGE[:300_000], "large": LARGE}


def is_part(request):
    return "partNumber=" in request.target


def is_put(request):
    return request.method == "PUT"
