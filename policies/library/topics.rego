# METADATA
# title: MQTT topics
# description: |
#   Compares topics and filters, and puts names into them safely. Weir has this
#   package built in. A function is undefined for arguments that are not valid.
package weir.topics

# METADATA
# description: The filter matches this topic name, which has no wildcards.
matches(filter, topic) if {
	covers(filter, topic)
	not regex.match(`[+#]`, topic)
}

# METADATA
# description: The outer filter matches every topic that the inner one does. Use it to allow.
covers(outer, inner) if {
	not _hides(outer, inner)
	wide := _levels(outer)
	narrow := _levels(inner)
	_lengths_fit(wide, narrow)
	every i, part in _fixed(wide) {
		part in {"+", narrow[i]}
	}
}

# METADATA
# description: Some topic matches both filters. Use it to deny.
overlaps(first, second) if {
	not _hides(first, second)
	not _hides(second, first)
	a := _levels(first)
	b := _levels(second)
	_reaches(a, b)
	_reaches(b, a)
	every i, part in array.slice(_fixed(a), 0, count(_fixed(b))) {
		_meet(part, b[i])
	}
}

# METADATA
# scope: document
# description: |
#   A name or a whole number as the text of exactly one literal level. It is
#   undefined if the name is empty, starts with "$" or has a "+", "#" or "/".
level(value) := value if {
	is_string(value)
	regex.match(`^[^$+#/\x00][^+#/\x00]*$`, value)
}

level(value) := text if {
	is_number(value)
	text := json.marshal(value)
	regex.match(`^-?[0-9]+$`, text)
}

# METADATA
# description: |
#   The template with each {name} replaced by level(values[name]). It is undefined
#   if one of those is, so that no client can widen a filter by its choice of name.
fill(template, values) := strings.replace_n(replacements, template) if {
	is_string(template)
	is_object(values)
	places := {place | some place in regex.find_n(`\{[^{}]*\}`, template, -1)}
	replacements := {place: level(values[trim(place, "{}")]) | some place in places}
	count(replacements) == count(places)
}

# A topic is never empty, so in "#" and "/#" the wildcard stands for at least one level.
_levels(filter) := split(object.get({"#": "+/#", "/#": "/+/#"}, filter, filter), "/") if {
	is_string(filter)
	filter != ""
	regex.match(`^(([^+#/]*|\+)/)*([^+#/]*|\+|#)$`, filter)
}

_open(levels) if levels[count(levels) - 1] == "#"

_fixed(levels) := [part | some part in levels; part != "#"]

# A wildcard in the first level does not match a "$" (MQTT-4.7.2-1).
_hides(filter, other) if {
	is_string(filter)
	is_string(other)
	startswith(other, "$")
	strings.any_prefix_match(filter, ["+", "#"])
}

_lengths_fit(wide, narrow) if {
	_open(wide)
	count(_fixed(narrow)) >= count(_fixed(wide))
}

_lengths_fit(wide, narrow) if {
	not _open(narrow)
	count(narrow) == count(wide)
}

_reaches(levels, _) if _open(levels)

_reaches(levels, other) if count(levels) >= count(_fixed(other))

_meet(a, b) if "+" in {a, b}

_meet(a, b) if a == b
