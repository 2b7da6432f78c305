import json
import os
import unittest
from http.client import HTTPConnection


def get(path):
    connection = HTTPConnection("127.0.0.1", int(os.environ["PORT"]), timeout=10)
    connection.request("GET", path)
    return json.load(connection.getresponse())


class ServiceTest(unittest.TestCase):
    def test_is_healthy(self):
        self.assertEqual(get("/health"), {"status": "ok"})

    def test_lists_only_what_is_in_stock(self):
        self.assertEqual(get("/items"), ["kettle"])
