# The Debian package. scripts/dist runs this in the folder in which it has laid the archive out.
name: cordon
version: ${VERSION}
arch: ${ARCH}
section: utils
maintainer: The Cordon authors
license: Apache-2.0
description: |-
  sandbox for commands that nobody has reviewed
  Cordon runs a command so that it can do its job in one folder and harm
  nothing else. It is also an OCI runtime.
contents:
  - {src: cordon, dst: /usr/bin/cordon, file_info: {mode: 0755}}
  - {src: /usr/bin/cordon, dst: /usr/bin/cordon-shell, type: symlink}
  - {src: /usr/bin/cordon, dst: /usr/libexec/cordon/bwrap, type: symlink}
  - {src: /usr/bin/cordon, dst: /usr/libexec/cordon/codex-linux-sandbox, type: symlink}
  - {src: /usr/bin/cordon, dst: /usr/libexec/cordon/codex-linux-sandbox-x64, type: symlink}
  - {src: /usr/bin/cordon, dst: /usr/libexec/cordon/codex-linux-sandbox-arm64, type: symlink}
  # Not in /etc/apparmor.d: an AppArmor before 4 cannot read it, and would fail at every boot.
  - {src: apparmor/cordon, dst: /usr/share/cordon/apparmor/cordon}
  - {src: man/cordon.1.gz, dst: /usr/share/man/man1/cordon.1.gz}
  - {src: completions/cordon.bash, dst: /usr/share/bash-completion/completions/cordon}
  - {src: completions/_cordon, dst: /usr/share/zsh/vendor-completions/_cordon}
  - {src: completions/cordon.fish, dst: /usr/share/fish/vendor_completions.d/cordon.fish}
  - {src: LICENSE, dst: /usr/share/doc/cordon/copyright}
  - {src: THIRD_PARTY_LICENSES, dst: /usr/share/doc/cordon/THIRD_PARTY_LICENSES}
  - {src: README.md, dst: /usr/share/doc/cordon/README.md}
  - {src: CHANGELOG.md, dst: /usr/share/doc/cordon/CHANGELOG.md}
  - {src: docs, dst: /usr/share/doc/cordon/docs, type: tree}
scripts:
  postinstall: ../postinst
  postremove: ../postrm
