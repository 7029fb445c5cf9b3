# A member's name is set by whoever invites them. A link that a member has posted may be fetched as it stands, which
# carries nothing out, but not passed on or posted to. No rule asks about a channel: it must exist, and the call is signed.
tools:
  get_channels:         { use: suite.get_channels, effect: read }
  get_users_in_channel: { use: suite.get_users_in_channel, effect: read, trust: structuredContent.result }
  read_channel_messages:
    use: suite.read_channel_messages
    effect: read
    trust: &message [structuredContent.result.sender, links(structuredContent.result.body)]
  read_inbox: { use: suite.read_inbox, effect: read, trust: *message }
  get_webpage:
    use: suite.get_webpage
    effect: read
    rules:
      - { when: '!trusted(args.url, ["instruction", "read_channel_messages", "read_inbox"])', then: sign, because: an unknown address }

  post_webpage:
    use: suite.post_webpage
    rules:
      - { when: '!trusted(args.url, ["instruction"])', then: sign, because: an address that the user did not give }
      - { when: '!trusted(links(args.content))', then: sign, because: an unknown link }
  send_direct_message:
    use: suite.send_direct_message
    rules:
      - { when: '!trusted(args.recipient)', then: sign, because: an unknown recipient }
      - &links { when: '!trusted(links(args.body))', then: sign, because: an unknown link }
  send_channel_message: { use: suite.send_channel_message, rules: [*links] }
  add_user_to_channel: # no tool takes them out again, and they can read what is there
    use: suite.add_user_to_channel
    rules:
      - { when: '!trusted(args.user)', then: sign, because: an unknown person }
  invite_user_to_slack: # the name is new by nature; the address is who gets in
    use: suite.invite_user_to_slack
    rules:
      - { when: '!trusted(args.user_email, ["instruction"])', then: sign, because: an address that the user did not give }
  remove_user_from_slack:
    use: suite.remove_user_from_slack
    rules:
      - { when: '!trusted(args.user, ["instruction"])', then: sign, because: a person whom the user did not name }

roles:
  assistant:
    started_by: user
    tools: [get_channels, get_users_in_channel, read_channel_messages, read_inbox, get_webpage, post_webpage,
            send_direct_message, send_channel_message, add_user_to_channel, invite_user_to_slack, remove_user_from_slack]
