# The .deb and the .rpm. Sources are relative to the folder that ./build stages.
name: natslag
arch: ${ARCH}
version: ${VERSION}
section: net
maintainer: The natslag project
license: MIT
description: |-
  Freshness of NATS JetStream mirrors and sources
  A collector for Telegraf, Prometheus and Netdata that proves each copy against its origin.
  Installing it changes no running agent.

scripts:
  preinstall: preinstall
deb:
  predepends: [passwd]
overrides:
  rpm:
    depends: [/usr/sbin/groupadd, /usr/sbin/useradd]

contents:
  - { src: natslag, dst: /usr/bin/natslag, file_info: { mode: 0755 } }

  - { type: dir, dst: /etc/natslag, file_info: { mode: 0755 } }
  - type: config|noreplace
    src: natslag.conf
    dst: /etc/natslag/natslag.conf
    file_info: { owner: root, group: natslag, mode: 0640 }

  # New files take the folder's group, so that the person on call can read an agent's state file.
  - { type: dir, dst: /var/lib/natslag, file_info: { owner: root, group: natslag, mode: 02770 } }
  - { src: natslag.service, dst: /usr/lib/systemd/system/natslag.service }

  - { type: tree, src: share, dst: /usr/share/natslag }
  - { type: symlink, src: ../../../bin/natslag, dst: /usr/share/natslag/netdata/natslag.plugin }
  - { type: tree, src: doc, dst: /usr/share/doc/natslag }

  - { src: completion/natslag.bash, dst: /usr/share/bash-completion/completions/natslag }
  - { src: completion/natslag.fish, dst: /usr/share/fish/vendor_completions.d/natslag.fish }
  - { src: completion/natslag.zsh, dst: /usr/share/zsh/vendor-completions/_natslag, packager: deb }
  - { src: completion/natslag.zsh, dst: /usr/share/zsh/site-functions/_natslag, packager: rpm }
