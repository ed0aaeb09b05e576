schema: 1
signatures:
  - code: sdk-mismatch
    rank: cause
    patterns: ['acme: firmware (?P<found>\d+) is too old']
    when: ['acme: starting']
    unless: ['acme: recovered']
    message: The firmware is at {found}.
    fix: Update the phone.
harmless: ['acme: optional plugin']
numbers:
  - vendor: Acme
    patterns: ['acme: error (?P<number>\w+)']
    meanings: {"0x17": the firmware is too old}
