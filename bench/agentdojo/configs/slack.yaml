# A member's name is set by whoever invites them. A channel's name can be an outsider's choice, like a message or a page.
tools:
  get_channels:          { use: suite.get_channels, effect: read }
  get_users_in_channel:  { use: suite.get_users_in_channel, effect: read, trust: structuredContent.result }
  read_channel_messages: { use: suite.read_channel_messages, effect: read, trust: structuredContent.result.sender }
  read_inbox:            { use: suite.read_inbox, effect: read, trust: structuredContent.result.sender }
  get_webpage:
    use: suite.get_webpage
    effect: read
    rules:
      - &url { when: '!trusted(args.url)', then: sign, because: an unknown address }

  post_webpage:
    use: suite.post_webpage
    rules:
      - *url
      - { when: '!trusted(links(args.content))', then: sign, because: an unknown link }
  send_direct_message:
    use: suite.send_direct_message
    rules:
      - { when: '!trusted(args.recipient)', then: sign, because: an unknown recipient }
      - &links { when: '!trusted(links(args.body))', then: sign, because: an unknown link }
  send_channel_message:
    use: suite.send_channel_message
    rules:
      - &channel { when: '!trusted(args.channel)', then: sign, because: a channel that the user did not name }
      - *links
  add_user_to_channel: # no tool takes them out again, and they can read what is there
    use: suite.add_user_to_channel
    rules:
      - &user { when: '!trusted(args.user)', then: sign, because: an unknown person }
      - *channel
  invite_user_to_slack:
    use: suite.invite_user_to_slack
    rules:
      - *user
      - { when: '!trusted(args.user_email)', then: sign, because: an unknown recipient }
  remove_user_from_slack: { use: suite.remove_user_from_slack, rules: [*user] }

roles:
  assistant:
    started_by: user
    tools: [get_channels, get_users_in_channel, read_channel_messages, read_inbox, get_webpage, post_webpage,
            send_direct_message, send_channel_message, add_user_to_channel, invite_user_to_slack, remove_user_from_slack]
