"""All that is known of each framework. Only a `live` part imports its framework."""
