package azure

import "testing"

func TestTheResourceFollowsTheCloud(t *testing.T) {
	for base, want := range map[string]string{
		publicCloud.Logs:                        "https://api.loganalytics.io",
		publicCloud.Defender:                    "https://api.securitycenter.microsoft.com",
		"https://eu.api.security.microsoft.com": "https://api.securitycenter.microsoft.com",
		publicCloud.Graph:                       publicCloud.Graph,
		"https://api.loganalytics.us":           "https://api.loganalytics.us",
	} {
		if got := (service{base: base}).resource(); got != want {
			t.Errorf("the resource of %s is %s; want %s", base, got, want)
		}
	}
}

func TestALinkMaySpellOutItsPort(t *testing.T) {
	arm := service{base: "https://arm.example"}
	for link, want := range map[string]bool{
		"https://ARM.example:443/next": true, "https://arm.example:444/next": false,
		"http://arm.example:443/next": false, "https://arm.example.other.example/next": false,
	} {
		if arm.serves(link) != want {
			t.Errorf("serves(%s) is %v", link, !want)
		}
	}
}
