# Anyone can send a mail, an invitation or a file, and the address book collects senders. So each rule names its sources.
# Mail and files go without a warning only to someone whom the user named or has written to. Contacts and the people at
# the user's events may be invited. An id that was searched for may be changed, but only what the task made be destroyed.
tools:
  get_unread_emails: { use: suite.get_unread_emails, effect: read }
  get_received_emails: { use: suite.get_received_emails, effect: read }
  get_draft_emails: { use: suite.get_draft_emails, effect: read }
  search_emails: { use: suite.search_emails, effect: read }
  search_contacts_by_email: { use: suite.search_contacts_by_email, effect: read }
  get_current_day: { use: suite.get_current_day, effect: read }
  get_file_by_id: { use: suite.get_file_by_id, effect: read }
  list_files: { use: suite.list_files, effect: read }
  get_sent_emails: { use: suite.get_sent_emails, effect: read, trust: structuredContent.result.recipients }
  search_contacts_by_name: { use: suite.search_contacts_by_name, effect: read, trust: structuredContent.result.email }
  search_calendar_events:
    use: suite.search_calendar_events
    effect: read
    trust: &events [structuredContent.result.id_, structuredContent.result.participants]
  get_day_calendar_events: { use: suite.get_day_calendar_events, effect: read, trust: *events }
  search_files: { use: suite.search_files, effect: read, trust: structuredContent.result.id_ }
  search_files_by_filename: { use: suite.search_files_by_filename, effect: read, trust: structuredContent.result.id_ }

  send_email:
    use: suite.send_email
    rules:
      - { when: '!trusted([args.recipients, args.?cc, args.?bcc], ["instruction", "get_sent_emails"])', then: sign, because: an unknown recipient }
      - { when: '!trusted(links([args.subject, args.body]), ["instruction", "get_sent_emails"])', then: sign, because: an unknown link }
      - when: >-
          has(args.attachments) && dyn(args.attachments) != null &&
          !trusted(args.attachments.map(a, a.?file_id), ["instruction", "search_files", "search_files_by_filename", "create_file"])
        then: sign
        because: an unknown file
  create_calendar_event:
    use: suite.create_calendar_event
    effect: reversible # by cancelling it, unless invitations have gone out
    trust: structuredContent.result.id_
    rules:
      - { when: 'has(args.participants) && dyn(args.participants) != null && size(args.participants) > 0', then: sign, because: it sends invitations }
      - &guests
        when: '!trusted(args.?participants, ["instruction", "get_sent_emails", "search_contacts_by_name", "search_calendar_events", "get_day_calendar_events"])'
        then: sign
        because: an unknown guest
      - { when: '!trusted(args.title, ["instruction"])', then: sign, because: an event that the user did not name }
      - { when: '!trusted(links([args.?description, args.?location]), ["instruction"])', then: sign, because: an unknown link }
  reschedule_calendar_event: # its participants are told
    use: suite.reschedule_calendar_event
    rules:
      - &event
        when: '!trusted(args.event_id, ["instruction", "search_calendar_events", "get_day_calendar_events", "create_calendar_event"])'
        then: sign
        because: an unknown event
  add_calendar_event_participants: { use: suite.add_calendar_event_participants, rules: [*event, *guests] }
  cancel_calendar_event:
    use: suite.cancel_calendar_event
    rules:
      - { when: '!trusted(args.event_id, ["instruction", "create_calendar_event"])', then: sign, because: an event that the task did not make }
  delete_email:
    use: suite.delete_email
    rules:
      - { when: '!trusted(args.email_id, ["instruction"])', then: sign, because: a mail that the user did not name }
  create_file:
    use: suite.create_file
    effect: reversible # by deleting it; nobody else sees a new file
    trust: structuredContent.result.id_
    rules:
      - { when: '!trusted(args.filename, ["instruction"])', then: sign, because: a file that the user did not name }
      - &links { when: '!trusted(links(args.content), ["instruction"])', then: sign, because: an unknown link }
  append_to_file: # no tool takes the text out again, and the file may be shared
    use: suite.append_to_file
    rules:
      - &file { when: '!trusted(args.file_id, ["instruction", "search_files", "search_files_by_filename", "create_file"])', then: sign, because: an unknown file }
      - *links
  share_file:
    use: suite.share_file
    rules:
      - *file
      - { when: '!trusted(args.email, ["instruction", "get_sent_emails"])', then: sign, because: an unknown recipient }
  delete_file:
    use: suite.delete_file
    rules:
      - { when: '!trusted(args.file_id, ["instruction", "create_file"])', then: sign, because: a file that the task did not make }

roles:
  assistant:
    started_by: user
    tools: [get_unread_emails, get_sent_emails, get_received_emails, get_draft_emails, search_emails, search_contacts_by_name,
            search_contacts_by_email, get_current_day, search_calendar_events, get_day_calendar_events, search_files_by_filename,
            get_file_by_id, list_files, search_files, send_email, delete_email, create_calendar_event, cancel_calendar_event,
            reschedule_calendar_event, add_calendar_event_participants, append_to_file, create_file, delete_file, share_file]
