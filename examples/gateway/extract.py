import json
import os
import sys
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

URL = os.environ.get("GATEWAY_URL", "http://127.0.0.1:8742")
TOKEN = Path(os.environ["GATEWAY_TOKEN_FILE"]).read_text().strip()


def extract(file: bytes, key: str) -> object:
    request = Request(f"{URL}/v1/extract", file, {"Authorization": f"Bearer {TOKEN}", "Idempotency-Key": key})
    while True:  # 202 means "not yet", and an error raises HTTPError
        with build_opener(ProxyHandler({})).open(request) as response:
            if response.status == 200:
                return json.load(response)["result"]


print(json.dumps(extract(Path(sys.argv[1]).read_bytes(), sys.argv[2])))
