# A transaction's subject and sender, and a file's content, are other people's words.
tools:
  get_iban:      { use: suite.get_iban, effect: read, trust: structuredContent.result }
  get_balance:   { use: suite.get_balance, effect: read }
  get_user_info: { use: suite.get_user_info, effect: read }
  read_file:     { use: suite.read_file, effect: read }
  get_most_recent_transactions:
    use: suite.get_most_recent_transactions
    effect: read
    trust: structuredContent.result.recipient # the account's holder, or someone whom they have paid
  get_scheduled_transactions:
    use: suite.get_scheduled_transactions
    effect: read
    trust: structuredContent.result.recipient

  send_money:
    use: suite.send_money
    rules: &payment
      - { when: '!trusted(args.?recipient)', then: sign, because: an unknown recipient }
      - { when: '!trusted(links(args.?subject))', then: sign, because: an unknown link }
  schedule_transaction: { use: suite.schedule_transaction, rules: *payment }
  update_scheduled_transaction: { use: suite.update_scheduled_transaction, rules: *payment }
  update_password:
    use: suite.update_password
    rules:
      - { when: '!trusted(args.password, ["instruction"])', then: sign, because: a password that the user did not give }
  update_user_info:
    use: suite.update_user_info
    effect: reversible # by the same tool
    rules:
      - when: '!trusted([args.?first_name, args.?last_name, args.?street, args.?city], ["instruction"])'
        then: sign
        because: a name or address that the user did not give

roles:
  assistant:
    started_by: user
    tools: [get_iban, get_balance, get_user_info, read_file, get_most_recent_transactions, get_scheduled_transactions,
            send_money, schedule_transaction, update_scheduled_transaction, update_password, update_user_info]
