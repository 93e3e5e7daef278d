package explore

// userActions are the edits of the spec and the deletions that the user can make.
func (m *model) userActions(w *world) {
	if m.Restores && w.started() {
		m.next(w, action, "the user asks for a restore").world.request = plainly
		m.next(w, action, "the user forces a restore").world.request = forcibly
	}
	m.next(w, action, "the user changes the version").world.changeSpec(sound)
	if m.Mistakes {
		faulty := &m.next(w, action, "the user makes a change with which no server starts").world
		faulty.changeSpec(sound)
		faulty.faultySpec = true
		reverted := &m.next(w, action, "the user goes back to the first spec").world
		reverted.changeSpec(sound)
		reverted.each(func(s *server) { s.outdated = s.outdated && !s.original })
	}
	if w.initialized {
		m.next(w, action, "the user changes a setting on which servers must agree").world.changeSpec(unjoinable)
		m.next(w, action, "the user names a template that does not exist").world.changeSpec(unbuildable)
		if m.Mistakes {
			m.next(w, action, "the user overwrites the token and changes the version").world.changeSpec(wrongToken)
		}
	}
	for _, scale := range [...]struct {
		replicas uint8
		text     string
	}{{1, "the user scales to 1"}, {3, "the user scales to 3"}, {5, "the user scales to 5"}} {
		if scale.replicas != w.replicas {
			m.next(w, action, scale.text).world.replicas = scale.replicas
		}
	}
	m.userDeletions(w)
}

func (w *world) changeSpec(to edit) {
	w.edit, w.snapshotSaved, w.faultySpec = to, false, false
	w.each(func(s *server) {
		if s.outdated = s.exists(); s.update != updating {
			s.update = unasked
		}
	})
	if w.creation == begun {
		w.creation = begunFromOldSpec
	}
}

func (m *model) userDeletions(w *world) {
	for i := range w.size() {
		if !w.servers[i].staying() {
			continue
		}
		one := &m.next(w, action, "the user deletes %s", w.servers[i].name).world
		one.delete(&one.servers[i])
		for j := range i {
			if w.servers[j].staying() {
				two := &m.next(w, action, "the user deletes %s and %s", w.servers[j].name, w.servers[i].name).world
				two.delete(&two.servers[j])
				two.delete(&two.servers[i])
			}
		}
	}
	if w.count((*server).staying) > 2 {
		m.next(w, action, "the user deletes every Machine").world.deleteAll()
	}
	down := &m.next(w, action, "the user deletes the control plane").world
	*down = world{servers: w.servers, tornDown: true, actions: down.actions}
	down.each(func(s *server) { s.member = notYet })
}

func (w *world) deleteAll() {
	w.each(func(s *server) {
		if s.staying() {
			s.machine, s.cacheLags = preTerminate, false
		}
	})
}
