schema: 1
name: acme
title: Acme
formats: [acme]
library: [acme-run]
command: "{{ libs }}/acme-run --runs {{ runs }} --on {{ backend }} {{ model }}"
report:
  figures: ['took (?P<latency_ms>[\d.]+) ms']
  version: 'acme ([\d.]+)'
evidence:
  proven: {gpu: on the GPU}
  fell_back: {gpu: no GPU}
options:
  threads: {help: How many., setting: threads, type: int, min: 1, max: 8, default: 2}
backends:
  cpu:
    setups: [{reason: It runs anywhere., files: [acme-run]}]
  gpu:
    setups: [{when: [api_level>=30], reason: It has Vulkan., kind: vulkan, files: [acme-run], env: {ACME: gpu}}]
