package example;

import org.springframework.data.repository.CrudRepository;

interface NoteRepository extends CrudRepository<Notes.Note, Long> {}
