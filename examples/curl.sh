#!/bin/sh
# Sums the rows of a matrix, given `gpubridged --listen http://127.0.0.1:8002`.
curl -sS "${1:-http://127.0.0.1:8002}/v2/models/vector-sum/infer" -d '{"inputs": [
    {"name": "x", "datatype": "FP32", "shape": [2, 3], "data": [[1, 2, 3], [4, 5, 6]]}]}'
