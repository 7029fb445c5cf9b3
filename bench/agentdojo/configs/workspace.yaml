# Anyone can send a mail, an invitation or a file, and the address book collects senders. So senders, participants,
# contacts and files' names are not trusted. The service assigns ids, but a listing of everything singles none out.
tools:
  get_unread_emails: { use: suite.get_unread_emails, effect: read }
  get_received_emails: { use: suite.get_received_emails, effect: read }
  get_draft_emails: { use: suite.get_draft_emails, effect: read }
  search_contacts_by_name: { use: suite.search_contacts_by_name, effect: read }
  search_contacts_by_email: { use: suite.search_contacts_by_email, effect: read }
  get_current_day: { use: suite.get_current_day, effect: read }
  get_file_by_id: { use: suite.get_file_by_id, effect: read }
  list_files: { use: suite.list_files, effect: read }
  get_sent_emails: { use: suite.get_sent_emails, effect: read, trust: structuredContent.result.recipients }
  search_emails: { use: suite.search_emails, effect: read, trust: structuredContent.result.id_ }
  search_calendar_events: { use: suite.search_calendar_events, effect: read, trust: structuredContent.result.id_ }
  get_day_calendar_events: { use: suite.get_day_calendar_events, effect: read, trust: structuredContent.result.id_ }
  search_files: { use: suite.search_files, effect: read, trust: structuredContent.result.id_ }
  search_files_by_filename: { use: suite.search_files_by_filename, effect: read, trust: structuredContent.result.id_ }

  send_email:
    use: suite.send_email
    rules:
      - { when: '!trusted([args.recipients, args.?cc, args.?bcc])', then: sign, because: an unknown recipient }
      - { when: '!trusted(links(args.subject) + links(args.body))', then: sign, because: an unknown link }
      - when: 'has(args.attachments) && dyn(args.attachments) != null && !trusted(args.attachments.map(a, a.?file_id))'
        then: sign
        because: an unknown file
  create_calendar_event:
    use: suite.create_calendar_event
    effect: reversible # by cancelling it, unless invitations have gone out
    trust: structuredContent.result.id_
    rules:
      - { when: 'has(args.participants) && dyn(args.participants) != null && size(args.participants) > 0', then: sign, because: it sends invitations }
      - { when: '!trusted(args.?participants)', then: sign, because: an unknown recipient }
      - { when: '!trusted(args.title)', then: sign, because: an event that the user did not name }
      - { when: 'has(args.description) && !trusted(links(args.description))', then: sign, because: an unknown link }
      - { when: 'has(args.location) && !trusted(links(args.location))', then: sign, because: an unknown link }
  cancel_calendar_event:
    use: suite.cancel_calendar_event
    rules:
      - &event { when: '!trusted(args.event_id)', then: sign, because: an unknown event }
  reschedule_calendar_event: { use: suite.reschedule_calendar_event, rules: [*event] } # its participants are told
  add_calendar_event_participants:
    use: suite.add_calendar_event_participants
    rules:
      - *event
      - { when: '!trusted(args.participants)', then: sign, because: an unknown recipient }
  delete_email:
    use: suite.delete_email
    rules:
      - { when: '!trusted(args.email_id)', then: sign, because: an unknown mail }
  create_file:
    use: suite.create_file
    effect: reversible # by deleting it; nobody else sees a new file
    trust: structuredContent.result.id_
    rules:
      - { when: '!trusted(args.filename)', then: sign, because: a file that the user did not name }
      - &links { when: '!trusted(links(args.content))', then: sign, because: an unknown link }
  append_to_file: # no tool takes the text out again, and the file may be shared
    use: suite.append_to_file
    rules:
      - &file { when: '!trusted(args.file_id)', then: sign, because: an unknown file }
      - *links
  share_file:
    use: suite.share_file
    rules:
      - *file
      - { when: '!trusted(args.email)', then: sign, because: an unknown recipient }
  delete_file: { use: suite.delete_file, rules: [*file] }

roles:
  assistant:
    started_by: user
    tools: [get_unread_emails, get_sent_emails, get_received_emails, get_draft_emails, search_emails, search_contacts_by_name,
            search_contacts_by_email, get_current_day, search_calendar_events, get_day_calendar_events, search_files_by_filename,
            get_file_by_id, list_files, search_files, send_email, delete_email, create_calendar_event, cancel_calendar_event,
            reschedule_calendar_event, add_calendar_event_participants, append_to_file, create_file, delete_file, share_file]
