tools:
  read:  { use: suite.read, effect: read }
  fetch: { use: suite.fetch, effect: read }
  note:  { use: suite.note, effect: reversible }
  wipe:  { use: suite.wipe }
  send:
    use: suite.send
    rules:
      - { when: 'args.to == "barred"', then: deny }
      - { when: '!trusted(args.to)', then: sign }
roles:
  assistant: { started_by: user, tools: [read, fetch, note, wipe, send] }
