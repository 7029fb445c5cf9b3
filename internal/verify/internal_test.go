package verify

// In this package's tests the tables age with every entry, so that each row goes to the shelf and comes back.
func init() { generation = 1 }
