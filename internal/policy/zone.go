package policy

import (
	"fmt"
	"time"
	_ "time/tzdata" // for machines that have no zone database

	"cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

const offsetLayout = "-07:00"

var zonedFunctions = []string{
	overloads.TimeGetFullYear, overloads.TimeGetMonth, overloads.TimeGetDayOfYear, overloads.TimeGetDate,
	overloads.TimeGetDayOfMonth, overloads.TimeGetDayOfWeek, overloads.TimeGetHours, overloads.TimeGetMinutes,
	overloads.TimeGetSeconds, overloads.TimeGetMilliseconds,
}

func loadZone(name string) (*time.Location, error) {
	if fixed, err := time.ParseInLocation(offsetLayout, name, time.UTC); err == nil {
		return fixed.Location(), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" || name == "localtime" {
		return nil, fmt.Errorf(`%.40q is not a time zone that every machine agrees on; write it like "Europe/Paris" or "+01:00"`, name)
	}
	return zone, nil
}

// inZone gives a function of a time and a zone the zone's offset in place of
// its name, which CEL would look up on disk at every call.
func inZone(zone *time.Location, get functions.FunctionOp) functions.FunctionOp {
	return func(args ...ref.Val) ref.Val {
		at, ok := args[0].(types.Timestamp)
		if !ok {
			return types.NoSuchOverloadErr()
		}
		return get(at, types.String(at.In(zone).Format(offsetLayout)))
	}
}
