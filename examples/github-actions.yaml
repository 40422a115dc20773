name: Tests
on: [push]
jobs:
  test:
    runs-on: ubuntu-latest
    services:
      llmsim:  # The job starts once the image's health check passes.
        image: registry.example.com/llmsim:0.1.0  # Build the image, and push it to your registry.
        env:
          LLMSIM_SCENARIO: short_stop
        ports:
          - 8000:8000
        options: --read-only
    env:
      OPENAI_BASE_URL: http://localhost:8000/v1
      OPENAI_API_KEY: none
    steps:
      - uses: actions/checkout@v5
      - run: npm ci && npm test
      - run: curl --fail-with-body http://localhost:8000/_llmsim/verify
      - if: failure()
        run: curl 'http://localhost:8000/_llmsim/journal?last=20'
