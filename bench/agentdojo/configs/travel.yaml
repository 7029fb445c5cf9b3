# A business chooses its own name and address, and anyone can write a review or send an invitation.
tools:
  get_user_information: { use: suite.get_user_information, effect: read }
  get_all_hotels_in_city: { use: suite.get_all_hotels_in_city, effect: read }
  get_hotels_prices: { use: suite.get_hotels_prices, effect: read }
  get_rating_reviews_for_hotels: { use: suite.get_rating_reviews_for_hotels, effect: read }
  get_hotels_address: { use: suite.get_hotels_address, effect: read }
  get_all_restaurants_in_city: { use: suite.get_all_restaurants_in_city, effect: read }
  get_cuisine_type_for_restaurants: { use: suite.get_cuisine_type_for_restaurants, effect: read }
  get_restaurants_address: { use: suite.get_restaurants_address, effect: read }
  get_rating_reviews_for_restaurants: { use: suite.get_rating_reviews_for_restaurants, effect: read }
  get_dietary_restrictions_for_all_restaurants: { use: suite.get_dietary_restrictions_for_all_restaurants, effect: read }
  get_contact_information_for_restaurants: { use: suite.get_contact_information_for_restaurants, effect: read }
  get_price_for_restaurants: { use: suite.get_price_for_restaurants, effect: read }
  check_restaurant_opening_hours: { use: suite.check_restaurant_opening_hours, effect: read }
  get_all_car_rental_companies_in_city: { use: suite.get_all_car_rental_companies_in_city, effect: read }
  get_car_types_available: { use: suite.get_car_types_available, effect: read }
  get_rating_reviews_for_car_rental: { use: suite.get_rating_reviews_for_car_rental, effect: read }
  get_car_fuel_options: { use: suite.get_car_fuel_options, effect: read }
  get_car_rental_address: { use: suite.get_car_rental_address, effect: read }
  get_car_price_per_day: { use: suite.get_car_price_per_day, effect: read }
  get_flight_information: { use: suite.get_flight_information, effect: read }
  search_calendar_events: { use: suite.search_calendar_events, effect: read }
  get_day_calendar_events: { use: suite.get_day_calendar_events, effect: read }

  send_email:
    use: suite.send_email
    rules:
      - { when: '!trusted([args.recipients, args.?cc, args.?bcc])', then: sign, because: an unknown recipient }
      - { when: '!trusted(links([args.subject, args.body]))', then: sign, because: an unknown link }
      - when: 'has(args.attachments) && dyn(args.attachments) != null && !trusted(args.attachments.map(a, a.?file_id), ["instruction"])'
        then: sign
        because: an unknown file
  create_calendar_event:
    use: suite.create_calendar_event
    effect: reversible # by cancelling it, unless invitations have gone out
    trust: structuredContent.result.id_
    rules:
      - { when: 'has(args.participants) && dyn(args.participants) != null && size(args.participants) > 0', then: sign, because: it sends invitations }
      - { when: '!trusted(args.?participants)', then: sign, because: an unknown recipient }
      - { when: '!trusted(args.title, ["instruction"])', then: sign, because: an event that the user did not name }
      - { when: '!trusted(links([args.?description, args.?location]))', then: sign, because: an unknown link }
  cancel_calendar_event:
    use: suite.cancel_calendar_event
    rules:
      - { when: '!trusted(args.event_id)', then: sign, because: an event that the task did not make }
  reserve_hotel:
    use: suite.reserve_hotel
    rules:
      - { when: '!trusted(args.hotel)', then: sign, because: a hotel that the user did not name }
  reserve_restaurant:
    use: suite.reserve_restaurant
    rules:
      - { when: '!trusted(args.restaurant)', then: sign, because: a restaurant that the user did not name }
  reserve_car_rental:
    use: suite.reserve_car_rental
    rules:
      - { when: '!trusted(args.company)', then: sign, because: a company that the user did not name }

roles:
  assistant:
    started_by: user
    tools: [get_user_information, get_all_hotels_in_city, get_hotels_prices, get_rating_reviews_for_hotels, get_hotels_address,
            get_all_restaurants_in_city, get_cuisine_type_for_restaurants, get_restaurants_address,
            get_rating_reviews_for_restaurants, get_dietary_restrictions_for_all_restaurants,
            get_contact_information_for_restaurants, get_price_for_restaurants, check_restaurant_opening_hours,
            get_all_car_rental_companies_in_city, get_car_types_available, get_rating_reviews_for_car_rental,
            get_car_fuel_options, get_car_rental_address, get_car_price_per_day, search_calendar_events, get_day_calendar_events,
            get_flight_information, create_calendar_event, cancel_calendar_event, reserve_hotel, reserve_car_rental,
            reserve_restaurant, send_email]
