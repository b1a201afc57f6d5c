# docs/install.md says how to make a release.
version: 2
project_name: galgo

builds:
  - main: ./cmd/galgo
    # .ci/run and the package's test read this line.
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]
    env: [CGO_ENABLED=0, GOWORK=off]
    # The go command records the tag, which is where `galgo version` finds it.
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    files: [LICENSE, README.md, docs]

nfpms:
  - formats: [deb]
    file_name_template: "{{ .ConventionalFileName }}"
    description: Persistent message-streaming broker
    maintainer: The Galgo project
    homepage: https://github.com/galgo-mq/galgo
    license: Apache-2.0
    section: net
    dependencies: [passwd, procps] # useradd, and the unit's kill
    recommends: [ca-certificates]
    contents:
      - src: packaging/galgo.service
        dst: /usr/lib/systemd/system/galgo.service
        file_info: { mode: 0644 }
      - src: packaging/galgo.hcl
        dst: /etc/galgo/galgo.hcl
        type: config|noreplace
        file_info: { mode: 0644 }
      - src: packaging/galgo.env
        dst: /etc/galgo/galgo.env
        type: config|noreplace
        file_info: { mode: 0600 }
      - src: LICENSE
        dst: /usr/share/doc/galgo/copyright
        file_info: { mode: 0644 }
    scripts:
      postinstall: packaging/postinst
      preremove: packaging/prerm
      postremove: packaging/postrm

checksum:
  name_template: checksums.txt

release:
  github: { owner: galgo-mq, name: galgo }
  draft: true
