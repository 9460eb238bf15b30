package weir.topics_test

import data.weir.topics

test_matches if {
	topics.matches("a/+/c", "a//c")
	topics.matches("a/#", "a")
	topics.matches("$SYS/#", "$SYS/uptime")
	not topics.matches("#", "$SYS/uptime")
	not topics.matches("a/+", "a/b/c")
	not topics.matches("a/#", "a/+")
}

test_covers if {
	topics.covers("a/#", "a/+/c")
	topics.covers("+/#", "#")
	not topics.covers("a/+", "a/#")
	not topics.covers("a/b", "a/+")
	not topics.covers("a/#/c", "a/b/c")
}

test_overlaps if {
	topics.overlaps("a/secret/#", "+/+")
	not topics.overlaps("a/secret/#", "a/open/#")
	not topics.overlaps("$SYS/#", "#")
}

test_fill if {
	topics.fill("site-{site}/{id}/#", {"site": 7, "id": "{site}"}) == "site-7/{site}/#"
	topics.fill("news/#", {}) == "news/#"
	not topics.fill("devices/{id}/#", {})
}

test_no_name_widens_a_filter if {
	every name in ["", "+", "#", "a/b", "a+", "$SYS", 1.5, true, null, ["a"]] {
		not topics.level(name)
		not topics.fill("{id}/#", {"id": name})
	}
}
