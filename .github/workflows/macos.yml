name: macOS

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: macos-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: brew install tmux fish irssi weechat nats-server
      - run: npm run test:unit
      # Left out are the tests whose peers only Debian's packages provide: X11, Dovecot, Lua and speech.
      - name: The other tests
        if: ${{ !cancelled() }}
        run: >-
          npm test -- --project slow
          --exclude '**/hands-{desktop,mail}.test.ts' --exclude '**/{mail,voice,hammerspoon}.slow.test.ts'
