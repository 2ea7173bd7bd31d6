"""Durable jobs: `service` takes the calls, `submission` checks an upload, `runner` solves, and `store` keeps."""
