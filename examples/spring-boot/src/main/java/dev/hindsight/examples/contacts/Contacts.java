package dev.hindsight.examples.contacts;

import org.springframework.data.jpa.repository.JpaRepository;

interface Contacts extends JpaRepository<Contact, Integer> {}
