schema: 1
hosts:
  - rack-1
  - ssh: ci@rack-2
    name: second
    port: 2200
    identity: keys/ci
    ssh_config: ssh.conf
    python: ~/edgekit/bin/python
    server: "5038"
    env: {EDGEKIT_CACHE: /data/edgekit}
    serials: [R5CX10ABCDE]
    timeout: 60
